/* The findings of last resort, for when the samples are too few or show nothing large. */
#include "analysis/descriptions.h"
#include "analysis/text.h"
#include "base/units.h"
#include "findings/context.h"

enum {
    ENOUGH_SNAPSHOTS = 10,
    PLENTY_OF_SNAPSHOTS = 100,
    LONG_SECONDS = 9, /* about as long as -d 10 */
    LOW_RATE = 50,
    HIGH_RATE = 300, /* -r 1000, less the snapshots that were late */
};

#define MIN_SHARE_OF_MAIN 0.5
#define MIN_SHARE_WITHOUT_STACK 0.3

static bool has_deadlock(const FindingContext *context)
{
    return context->findings->len > 0 &&
           g_str_equal(((const Finding *)context->findings->pdata[0])->kind, "deadlock");
}

/* main is never a hot spot, but without line numbers it may be the only place to name. */
static bool find_lineless_main(FindingContext *context)
{
    g_autoptr(SpanSet) largest = span_set_largest(context->unexplained, key_by_function, context);
    Site site = context_most_common_site(context, largest);
    if (!site.frame || site.frame->line || context_share(context, largest).low < MIN_SHARE_OF_MAIN)
        return false;
    GString *text = g_string_new(NULL);
    append_share(text, context_share(context, largest));
    g_string_append(text, " goes to ");
    append_and_free(text, describe_site(site));
    g_string_append(
        text, " and what was inlined into it. To see which part, build it with debug information.");
    context_add(context, "spread", "One function", largest, text);
    return true;
}

static char *key_by_missing_stack(const Sample *sample, void *data G_GNUC_UNUSED)
{
    return sample->stack ? NULL : g_strdup(stack_end_reason(sample->stack_end));
}

/* The time is not spread out then, only unseen. */
static bool find_missing_stacks(FindingContext *context)
{
    g_autoptr(SpanSet) missing = span_set_largest(context->unexplained, key_by_missing_stack, NULL);
    if (context_share(context, missing).value < MIN_SHARE_WITHOUT_STACK)
        return false;
    GString *text = g_string_new(NULL);
    append_share(text, context_share(context, missing));
    g_string_append_printf(text, " has no stack: %s.",
                           stack_end_reason(span_set_at(missing, 0)->span.sample->stack_end));
    if (span_set_at(missing, 0)->span.sample->stack_end == STACK_NOT_SAFE_TO_STOP)
        g_string_append(text, " Run stackshot where it may use perf events; or add --stop all, "
                              "which can cut one read or write short in each thread.");
    context_add(context, "unclear", "Cannot tell", missing, text);
    return true;
}

/* The profile does not keep the options, but its rate and length show which were given. */
static void append_way_to_take_more(const FindingContext *context, GString *text)
{
    const Profile *profile = context->profile;
    double seconds = (double)profile->duration_ns / NS_PER_SECOND;
    double rate = seconds > 0 ? profile->snapshots->len / seconds : 0;
    if (filter_is_set(&context->report->options.filter))
        g_string_append(text, "Take more, or filter out less.");
    else if (profile->origin == ORIGIN_FOLDED)
        g_string_append(text, "Take more.");
    else if (profile->origin == ORIGIN_LAUNCHED && rate >= HIGH_RATE)
        g_string_append(text, "Give it more work.");
    else if (profile->origin == ORIGIN_LAUNCHED)
        g_string_append(text, "Take more with `stackshot run -r 1000`, or give it more work.");
    else if (profile->target_ended)
        g_string_append(text, "It ended, so start it again under `stackshot run`.");
    else if (seconds < LONG_SECONDS)
        g_string_append_printf(text, "Take more with `stackshot -p %d -d 10`.", profile->pid);
    else if (rate < LOW_RATE)
        g_string_append(text, "Take more with a higher rate, such as `-r 100`.");
    else
        g_string_append(text, "Sample it while it has more work to do.");
}

static void report_spread(FindingContext *context, const SpanSet *none)
{
    const ReportOptions *options = &context->report->options;
    GString *text = g_string_new("no one call site, lock or wait takes a large share of the time.");
    const char *views = options->tree              ? "`--by module`"
                        : options->by == BY_MODULE ? "--tree"
                                                   : "--tree or `--by module`";
    if (!options->tree || options->by != BY_MODULE)
        g_string_append_printf(text, " Add %s to see how it is spread.", views);
    context_add(context, "spread", "Nothing stands out", none, text);
}

void suggest_next_step(FindingContext *context)
{
    const Profile *profile = context->profile;
    unsigned count = (unsigned)MIN(context->trials, G_MAXUINT);
    if (has_deadlock(context) || find_missing_stacks(context) ||
        (context->findings->len > 0 && count >= ENOUGH_SNAPSHOTS))
        return;
    if (count >= ENOUGH_SNAPSHOTS && find_lineless_main(context))
        return;
    g_autoptr(SpanSet) none = span_set_new(profile);
    if (count >= PLENTY_OF_SNAPSHOTS) {
        report_spread(context, none);
        return;
    }
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%u snapshot%s can show only the very largest costs. ", count,
                    plural(count));
    append_way_to_take_more(context, text);
    context_add(context, "few_samples", "Too few samples", none, text);
}
