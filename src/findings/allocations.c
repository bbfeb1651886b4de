/* The finding "Allocation": the lines that allocate the most bytes. */
#include <math.h>
#include <string.h>

#include "analysis/descriptions.h"
#include "analysis/text.h"
#include "base/units.h"
#include "findings/context.h"

#define MIN_SHARE 0.02
/* A wrapper is a function that allocates for several callers, each with at least this share. */
#define MIN_CALLER_SHARE 0.01
#define MAJORITY 0.5
#define NEARLY_ALL 0.95
#define LONG_ENOUGH_NS (20 * NS_PER_SECOND)

enum {
    MAX_WRAPPER_DEPTH = 3,
};

typedef struct {
    FindingContext *context;
    unsigned depth; /* an index into user_sites: how many wrappers have been skipped */
} BlameLevel;

/* The sample's own site at level->depth; the outermost one if the sample has too few. */
static Site site_at(const BlameLevel *level, const Sample *sample)
{
    if (level->depth == 0)
        return blamed_site(level->context->attribution, sample);
    g_autoptr(GArray) sites = user_sites(level->context->attribution, sample);
    return sites->len ? g_array_index(sites, Site, MIN(level->depth, sites->len - 1)) : (Site){0};
}

static char *key_by_site(const Sample *sample, void *level)
{
    return line_key(site_at(level, sample).frame);
}

static char *key_by_caller(const Sample *sample, void *level)
{
    return function_key(site_at(level, sample).frame);
}

static char *key_by_class(const Sample *sample, void *unused G_GNUC_UNUSED)
{
    const Location *leaf = sample->stack ? sample->stack->location : NULL;
    return leaf && g_strcmp0(leaf->module, ALLOCATED_CLASS) == 0
               ? g_strdup(g_array_index(leaf->frames, Frame, 0).function->name)
               : NULL;
}

static void append_class(GString *text, const SpanSet *spans)
{
    g_autoptr(SpanSet) most_common = span_set_largest(spans, key_by_class, NULL);
    if (most_common->items->len == 0)
        return;
    g_autofree char *class = key_by_class(span_set_at(most_common, 0)->span.sample, NULL);
    g_string_append(text, most_common->amount.weight == spans->amount.weight ? ", all "
                                                                             : ", most often ");
    append_and_free(text, fit_function_name(class, MAX_TYPE_WIDTH));
}

static char *key_by_via(const Sample *sample, void *level)
{
    const char *via = site_at(level, sample).via;
    return via && !g_str_has_prefix(via, "(wrapper ") ? g_strdup(via) : NULL;
}

/* One site can allocate through several calls, above all if it is a whole stripped program. */
static void append_via(const BlameLevel *level, GString *text, const SpanSet *spans)
{
    g_autoptr(SpanSet) largest = span_set_largest(spans, key_by_via, (void *)level);
    double share = amount_share(largest->amount, spans->amount);
    if (share <= MAJORITY)
        return;
    g_string_append(text, share < NEARLY_ALL ? ", mostly via " : ", via ");
    append_and_free(text,
                    fit_function_name(site_at(level, span_set_at(largest, 0)->span.sample).via,
                                      MAX_TYPE_WIDTH));
}

static void append_margin(GString *text, double margin)
{
    if (margin >= 1)
        g_string_append(text, " It was seen too seldom for the amount to be more than a hint.");
    else if (margin > 0)
        g_string_append_printf(text, " Chance alone may put the estimate out by %.0f%%.",
                               ceil(100 * margin));
}

static void report_site(const BlameLevel *level, const SpanSet *spans)
{
    FindingContext *context = level->context;
    Site site = site_at(level, span_set_at(spans, 0)->span.sample);
    double margin = span_set_margin(spans), share = amount_share(spans->amount, context->whole);
    GString *text = g_string_new(NULL);
    append_and_free(text, describe_site((Site){.frame = site.frame}));
    g_string_append(text, ": ");
    bool has_total = !spans->profile->total_unknown;
    double percent = share < 1 ? MIN(100 * share, 99) : 100;
    if (has_total)
        append_amount(text, spans->amount, margin > 0, "allocation");
    else
        g_string_append_printf(text, "about %.0f%% of the bytes seen", percent);
    append_class(text, spans);
    append_via(level, text, spans);
    if (has_total) {
        g_string_append_printf(text, ". That is %.0f%% of the bytes.", percent);
        append_margin(text, margin);
    } else {
        g_string_append(text, ". The total is unknown.");
    }
    Finding *finding = context_add(context, "allocation", "Allocation", spans, text);
    finding->site = site.frame;
    finding->share =
        (Share){share, MAX(share * (1 - margin), 0), MIN(share * (1 + margin), 1), false};
}

/* Whether the function has a name like xmalloc or g_realloc_n. */
static bool is_named_as_wrapper(const Frame *frame)
{
    const char *name = frame ? frame->function->name : "";
    return strstr(name, "malloc") || strstr(name, "calloc") || strstr(name, "realloc");
}

/* Whether the function at this level allocates for others, and not for itself. */
static bool is_wrapper(const BlameLevel *level, const SpanSet *spans)
{
    if (is_named_as_wrapper(site_at(level, span_set_at(spans, 0)->span.sample).frame))
        return true;
    g_autoptr(GPtrArray) callers =
        span_set_split(spans, key_by_caller, &(BlameLevel){level->context, level->depth + 1});
    g_autofree char *own = key_by_caller(span_set_at(spans, 0)->span.sample, (void *)level);
    unsigned count = 0;
    for (unsigned i = 0; i < callers->len; i++) {
        const SpanSet *part = callers->pdata[i];
        g_autofree char *caller = key_by_caller(span_set_at(part, 0)->span.sample,
                                                &(BlameLevel){level->context, level->depth + 1});
        count += !g_str_equal(caller, own) &&
                 amount_share(part->amount, spans->amount) >= MIN_CALLER_SHARE;
    }
    return count > 1;
}

/* Reports each large site. A wrapper's bytes are charged to its callers instead. */
static void report_sites(BlameLevel level, const SpanSet *spans)
{
    g_autoptr(GPtrArray) sites = span_set_split(spans, key_by_site, &level);
    for (unsigned i = 0; i < sites->len; i++) {
        const SpanSet *site = sites->pdata[i];
        if (amount_share(site->amount, level.context->whole) < MIN_SHARE && i > 0)
            break;
        if (level.depth < MAX_WRAPPER_DEPTH && is_wrapper(&level, site))
            report_sites((BlameLevel){level.context, level.depth + 1}, site);
        else
            report_site(&level, site);
    }
}

static void report_none(FindingContext *context)
{
    const Profile *profile = context->profile;
    GString *text = g_string_new(
        "none was seen. A program that has a pool or a collector of its own seldom calls malloc.");
    if (profile->origin == ORIGIN_ATTACHED && !profile->target_ended)
        g_string_append(text, profile->duration_ns < LONG_ENOUGH_NS
                                  ? " Sample for longer with --duration 30."
                                  : " Sample it while it has work to do.");
    context_add(context, "advice", "No allocations", context->unexplained, text);
}

/* Once is enough, on the finding that will come first. */
static void advise_on_largest(FindingContext *context)
{
    Finding *largest = context->findings->pdata[0];
    for (unsigned i = 1; i < context->findings->len; i++)
        if (((Finding *)context->findings->pdata[i])->rank > largest->rank)
            largest = context->findings->pdata[i];
    if (!largest->site || !largest->site->line ||
        !frame_is_users(context->attribution, largest->site))
        return;
    g_autofree char *text = largest->text;
    largest->text = g_strconcat(text, " Allocate less there, or reuse the memory.", NULL);
}

void find_allocations(FindingContext *context)
{
    report_sites((BlameLevel){context, 0}, context->unexplained);
    if (context->findings->len == 0)
        report_none(context);
    else
        advise_on_largest(context);
}
