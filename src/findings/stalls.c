/* The finding "Stall" (analysis/stalls.h). Repeats with one cause and place are one finding. */
#include "findings/stalls.h"

#include <math.h>

#include "analysis/descriptions.h"
#include "analysis/sample_states.h"
#include "analysis/text.h"
#include "findings/holders.h"

#define WORKER_RANK 0.9
#define MOST_OF_STALL 0.8
/* Stalls have a period if every gap is this close to a whole number of periods. */
#define PERIOD_TOLERANCE 0.15

enum {
    MAX_CALLERS = 4,
    MAX_NAME_WIDTH = 32,
    MIN_PERIODIC_STALLS = 3,
    MAX_STALL_FINDINGS = 3,
};

static const char *cause_of(const Sample *sample)
{
    const Wait *wait = sample->wait;
    if (sample->collection == COLLECTION_SAFEPOINT)
        return "safepoint";
    if (sample->collection || (wait && wait->kind == WAIT_COLLECTOR))
        return "collection";
    if (sample_is_stopped(sample))
        return "stopped";
    if (sample->is_queued)
        return "cpu";
    if (sample_is_in_page_fault(sample) && sample->state != THREAD_RUNNING)
        return "paging";
    if (!wait)
        return "work";
    if (wait_kind_is_lock(wait->kind))
        return "lock";
    if (wait->kind == WAIT_SLEEP)
        return "sleep";
    return wait_kind_is_for_work(wait->kind) && wait->kind != WAIT_POLL ? "wait" : "io";
}

static char *key_by_cause(const Sample *sample, void *data G_GNUC_UNUSED)
{
    return g_strdup(cause_of(sample));
}

static void add_spans_of(SpanSet *spans, const Stall *stall)
{
    for (unsigned i = stall->first; i < stall->first + stall->count; i++) {
        const Sample *sample = thread_sample_at(stall->thread, i);
        if (sample)
            span_set_add(spans, thread_span(spans->profile, stall->thread, (Span){i, 1, sample}));
    }
}

static bool calls_function(const GArray *sites, const Function *function)
{
    for (unsigned i = 0; i < sites->len; i++)
        if (g_array_index(sites, Site, i).frame->function == function)
            return true;
    return false;
}

/* The position, in `sites`, of the innermost function that most of the spans are inside. */
static unsigned find_shared_site(FindingContext *context, const SpanSet *spans, const GArray *sites)
{
    g_autofree unsigned *counts = g_new0(unsigned, sites->len + 1);
    for (unsigned i = 0; i < spans->items->len; i++) {
        g_autoptr(GArray) others =
            user_sites(context->attribution, span_set_at(spans, i)->span.sample);
        for (unsigned s = 0; s < MIN(sites->len, 4U * MAX_CALLERS); s++)
            counts[s] += calls_function(others, g_array_index(sites, Site, s).frame->function);
    }
    for (unsigned s = 0; s < sites->len; s++)
        if (counts[s] >= MOST_OF_STALL * spans->items->len &&
            g_array_index(sites, Site, s).frame->function->has_symbol)
            return s;
    return 0;
}

/* Appends as "in keys, db.c:9, called from call < main", and returns the first frame. */
static const Frame *append_place(FindingContext *context, GString *text, const SpanSet *spans,
                                 const Sample *sample)
{
    g_autoptr(GArray) sites = user_sites(context->attribution, sample);
    unsigned shared = find_shared_site(context, spans, sites), listed = 0;
    Site site = sites->len ? g_array_index(sites, Site, shared) : (Site){0};
    site.via = shared == 0 ? site.via : NULL;
    g_string_append(text, "in ");
    append_and_free(text, describe_site(site));
    for (unsigned i = shared + 1; i < sites->len && listed < MAX_CALLERS; i++) {
        const Function *caller = g_array_index(sites, Site, i).frame->function;
        if (!caller->has_symbol)
            continue;
        g_string_append(text, listed++ ? " < " : ", called from ");
        append_and_free(text, fit_function_name(caller->name, MAX_NAME_WIDTH));
    }
    return site.frame;
}

static void append_activity(GString *text, const char *cause, const Sample *sample, pid_t pid)
{
    if (g_str_equal(cause, "work"))
        g_string_append(text, "working");
    else if (g_str_equal(cause, "cpu"))
        g_string_append(text, "ready to run but waiting for a CPU");
    else
        append_and_free(text, describe_activity_and_holders(sample, pid));
}

static StallCause explain(FindingContext *context, const Stall *stall)
{
    /* The scheduler's counts correct for stackshot's own preemption only over the whole look. */
    bool is_whole_look = stall->count == context->profile->snapshots->len &&
                         !filter_is_set(&context->report->options.filter);
    g_autoptr(SpanSet) all = is_whole_look ? report_thread_spans(context->report, stall->thread)
                                           : span_set_new(context->profile);
    if (!is_whole_look)
        add_spans_of(all, stall);
    g_autoptr(SpanSet) spans = span_set_largest(all, key_by_cause, NULL);
    g_autoptr(SpanSet) at_line = span_set_largest(spans, key_by_line, context);
    const Sample *sample = span_set_at(at_line, at_line->items->len / 2)->span.sample;
    StallCause result = {.cause = cause_of(sample), .sample = sample};
    /* A Java thread stops in the same way whatever the safepoint is for. */
    bool is_held = sample->wait && g_strcmp0(sample->wait->function, SAFEPOINT_WAIT) == 0;
    bool is_collecting = report_collection_at(
        context->report, span_set_at(at_line, at_line->items->len / 2)->span.first);
    result.cause = is_held && !is_collecting ? "safepoint" : result.cause;
    GString *text = g_string_new(
        amount_share(spans->amount, all->amount) < MOST_OF_STALL ? "It was mostly " : "It was ");
    append_activity(text, result.cause, sample, stall->thread->pid);
    g_string_append(text, is_held && is_collecting ? " for the garbage collector" : "");
    result.site = append_place(context, g_string_append(text, ", "), spans, sample);
    g_string_append_c(text, '.');
    g_autoptr(SpanSet) holders = holders_of(context, spans);
    if (g_str_equal(result.cause, "lock") && holders->items->len > 0) {
        append_holder_activity(context, g_string_append(text, " The holder was "), holders);
        g_string_append_c(text, '.');
    }
    result.may_be_idle = sample_awaits_work(sample) && sample->wait->kind != WAIT_CHILD &&
                         !(result.site && frame_is_users(context->attribution, result.site)) &&
                         sample->wait->kind != WAIT_SLEEP;
    result.text = g_string_free(text, false);
    return result;
}

StallCause stall_cause(const Report *report, const Stall *stall)
{
    FindingContext context = {
        .report = report, .profile = report->profile, .attribution = report->attribution};
    return explain(&context, stall);
}

char *stall_time_text(const Profile *profile, int64_t time_ns)
{
    int64_t us = profile->started_at_us + time_ns / NS_PER_US;
    g_autoptr(GDateTime) time = profile->started_at_us && profile->part_count <= 1
                                    ? g_date_time_new_from_unix_local(us / G_USEC_PER_SEC)
                                    : NULL;
    if (!time)
        return g_strdup_printf("%.2f s", (double)time_ns / NS_PER_SECOND);
    g_autofree char *clock = g_date_time_format(time, "%H:%M:%S");
    return g_strdup_printf("%s.%d", clock, (int)(us % G_USEC_PER_SEC / (G_USEC_PER_SEC / 10)));
}

static int by_value(const void *left, const void *right)
{
    return (*(const int64_t *)left > *(const int64_t *)right) -
           (*(const int64_t *)left < *(const int64_t *)right);
}

/* Returns 0 if they have none. A stall that was missed leaves a gap of two periods. */
static int64_t period_of(const GArray *stalls)
{
    g_autoptr(GArray) gaps = g_array_new(false, false, sizeof(int64_t));
    for (unsigned i = 1; i < stalls->len; i++) {
        const Stall *stall = &g_array_index(stalls, Stall, i);
        int64_t gap = stall->start_ns - stall[-1].start_ns;
        if (gap > stall[-1].duration_ns) /* or else another thread stalled along with it */
            g_array_append_val(gaps, gap);
    }
    if (gaps->len + 1 < MIN_PERIODIC_STALLS)
        return 0;
    g_array_sort(gaps, by_value);
    int64_t period = g_array_index(gaps, int64_t, (gaps->len - 1) / 2);
    for (unsigned i = 0; i < gaps->len; i++) {
        double periods = (double)g_array_index(gaps, int64_t, i) / (double)period;
        if (periods < 1 - PERIOD_TOLERANCE || fabs(periods - round(periods)) > PERIOD_TOLERANCE)
            return 0;
    }
    return period;
}

static void append_repeats(GString *text, const Profile *profile, const GArray *stalls)
{
    int64_t period = period_of(stalls), total = 0;
    for (unsigned i = 0; i < stalls->len; i++)
        total += g_array_index(stalls, Stall, i).duration_ns;
    g_string_append_printf(text, " That is the longest of %u such stalls. The first was at ",
                           stalls->len);
    append_and_free(text, stall_time_text(profile, g_array_index(stalls, Stall, 0).start_ns));
    g_string_append(text, ", and they took ");
    append_and_free(text, duration_text(total));
    g_string_append(text, " in all.");
    if (period > 0) {
        g_string_append(text, " They come every ");
        append_and_free(text, age_text(period));
        g_string_append_c(text, '.');
    }
}

static const char *advice_for(const char *cause)
{
    if (g_str_equal(cause, "cpu"))
        return " Check its CPU quota, and what else ran then.";
    if (g_str_equal(cause, "stopped"))
        return " Find what stopped it.";
    if (g_str_equal(cause, "safepoint"))
        return " Find what asks for the safepoint.";
    if (g_str_equal(cause, "lock"))
        return " Hold that lock for less time.";
    if (g_str_equal(cause, "collection") || g_str_equal(cause, "paging"))
        return " Check its use of memory.";
    return " Split that up, or move it to another thread.";
}

static void report_group(FindingContext *context, const GArray *stalls)
{
    const Stall *longest = &g_array_index(stalls, Stall, 0);
    g_autoptr(SpanSet) spans = span_set_new(context->profile);
    for (unsigned i = 0; i < stalls->len; i++) {
        const Stall *stall = &g_array_index(stalls, Stall, i);
        longest = stall->duration_ns > longest->duration_ns ? stall : longest;
        add_spans_of(spans, stall);
    }
    StallCause cause = explain(context, longest);
    GString *text = g_string_new("at ");
    append_and_free(text, stall_time_text(context->profile, longest->start_ns));
    g_string_append(text, ", ");
    append_and_free(text, describe_thread(longest->thread, cause.sample));
    g_string_append(text, " stayed away from its usual wait for ");
    append_and_free(text, duration_text(longest->duration_ns));
    append_and_free(g_string_append(text, ". "), cause.text);
    if (stalls->len > 1)
        append_repeats(text, context->profile, stalls);
    g_string_append(text, advice_for(cause.cause));
    Finding *finding = context_add(context, "stall", "Stall", spans, text);
    finding->share.value = MIN(finding->share.value, 1);
    finding->site = cause.site;
    finding->start_ns = longest->start_ns;
    finding->duration_ns = longest->duration_ns;
    finding->rank =
        (longest->is_in_event_loop ? EVENT_LOOP_RANK : WORKER_RANK) + finding->share.value / 10;
}

static int by_total_length(const void *left, const void *right)
{
    int64_t totals[2] = {0};
    const GArray *groups[] = {*(void *const *)left, *(void *const *)right};
    for (size_t g = 0; g < G_N_ELEMENTS(groups); g++)
        for (unsigned i = 0; i < groups[g]->len; i++)
            totals[g] += g_array_index(groups[g], Stall, i).duration_ns;
    return by_value(&totals[1], &totals[0]);
}

void find_stalls(FindingContext *context)
{
    g_autoptr(GArray) stalls = report_stalls(context->report);
    g_autoptr(GPtrArray) groups = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (unsigned i = 0; i < stalls->len; i++) {
        const Stall *stall = &g_array_index(stalls, Stall, i);
        StallCause cause = explain(context, stall);
        g_free(cause.text);
        /* Where a thread happened to be says nothing about why it had no CPU. */
        bool has_place = !g_str_equal(cause.cause, "cpu") && !g_str_equal(cause.cause, "stopped");
        g_autofree char *place = function_key(has_place ? cause.site : NULL);
        char *key = g_strconcat(cause.cause, " ", place, NULL);
        GArray *group = g_hash_table_lookup(by_key, key);
        if (!group)
            g_ptr_array_add(groups, group = g_array_new(false, false, sizeof(Stall)));
        g_hash_table_insert(by_key, key, g_array_append_vals(group, stall, 1));
    }
    g_ptr_array_sort(groups, by_total_length);
    for (unsigned i = 0; i < MIN(groups->len, (unsigned)MAX_STALL_FINDINGS); i++)
        report_group(context, groups->pdata[i]);
}
