#include "analysis/report.h"

#include <string.h>

static bool is_in_signal_handler(const Sample *sample)
{
    for (const Stack *stack = sample->stack; stack; stack = stack->caller)
        if (g_str_equal(g_array_index(stack->location->frames, Frame, 0).function->name,
                        SIGNAL_FRAME_NAME))
            return true;
    return false;
}

/* A collector stops every thread, so that says nothing of what this one has to do. */
static bool is_stopped_by_collector(const Report *report, const Span *span)
{
    const Sample *sample = span->sample;
    return (sample->wait && sample->wait->kind == WAIT_COLLECTOR) ||
           (report->collections[span->first] && !sample->collection &&
            is_in_signal_handler(sample));
}

const Sample *report_resting_sample(const Report *report, const Thread *thread)
{
    for (unsigned i = 0; i < thread->spans->len; i++)
        if (!is_stopped_by_collector(report, &g_array_index(thread->spans, Span, i)))
            return g_array_index(thread->spans, Span, i).sample;
    return NULL;
}

/* Every snapshot found it at one stack, waiting for work. */
static bool is_idle(const Report *report, const Thread *thread)
{
    const Sample *first = report_resting_sample(report, thread);
    for (unsigned i = 0; first && i < thread->spans->len; i++) {
        const Span *span = &g_array_index(thread->spans, Span, i);
        const Sample *sample = span->sample;
        if ((sample->stack != first->stack ||
             !(sample_awaits_work(sample) || sample->stack_end == STACK_KERNEL_ONLY)) &&
            !is_stopped_by_collector(report, span))
            return false;
    }
    return first;
}

/* The IDs of the threads that some thread was held up by. */
static GHashTable *list_holders(const Profile *profile)
{
    GHashTable *tids = g_hash_table_new(NULL, NULL);
    for (unsigned t = 0; t < profile->threads->len; t++) {
        const Thread *thread = profile->threads->pdata[t];
        for (unsigned s = 0; s < thread->spans->len; s++) {
            const Wait *wait = g_array_index(thread->spans, Span, s).sample->wait;
            if (!wait || wait_kind_is_for_work(wait->kind))
                continue;
            for (unsigned i = 0; i < wait->holder_count; i++)
                if (wait->flow == FLOW_NONE || wait->holders[i].pid != thread->pid)
                    g_hash_table_add(tids, thread_key(thread->part, wait->holders[i].tid));
        }
    }
    return tids;
}

/* The thread that got a fatal signal comes first. */
static int by_id(const void *left, const void *right, void *data)
{
    const Thread *a = *(void *const *)left, *b = *(void *const *)right;
    pid_t first = ((const Profile *)data)->fatal_tid;
    if (a->part != b->part)
        return a->part > b->part ? 1 : -1;
    if (first && (a->tid == first || b->tid == first))
        return (b->tid == first) - (a->tid == first);
    return a->pid != b->pid ? (a->pid > b->pid) - (a->pid < b->pid)
                            : (a->tid > b->tid) - (a->tid < b->tid);
}

static bool has_included_sample(const Report *report, const Thread *thread)
{
    for (unsigned i = 0; i < thread->spans->len; i++)
        if (report_includes(report, thread, g_array_index(thread->spans, Span, i).sample))
            return true;
    return false;
}

static void split_threads(Report *report)
{
    g_autoptr(GPtrArray) threads = g_ptr_array_new();
    for (unsigned i = 0; i < report->profile->threads->len; i++) {
        Thread *thread = report->profile->threads->pdata[i];
        g_hash_table_insert(report->by_tid, thread_key(thread->part, thread->tid), thread);
        if (has_included_sample(report, thread))
            g_ptr_array_add(threads, thread);
    }
    g_ptr_array_sort_with_data(threads, by_id, (void *)report->profile);
    g_autoptr(GHashTable) holders = list_holders(report->profile);
    for (unsigned i = 0; i < threads->len; i++) {
        Thread *thread = threads->pdata[i];
        if (!is_idle(report, thread) ||
            (report->profile->fatal_signal && thread->tid == report->profile->fatal_tid) ||
            g_hash_table_contains(holders, thread_key(thread->part, thread->tid)))
            g_hash_table_add(report->busy_set, thread);
    }
    report->all_idle = threads->len > 0 && g_hash_table_size(report->busy_set) == 0;

    const void *last_process = NULL;
    for (unsigned i = 0; i < threads->len; i++) {
        Thread *thread = threads->pdata[i];
        bool is_busy = report_is_busy(report, thread);
        if (is_busy)
            g_ptr_array_add(report->busy, thread);
        g_ptr_array_add(is_busy || report->options.all_threads ? report->active : report->idle,
                        thread);
        report->process_count += thread_key(thread->part, thread->pid) != last_process;
        last_process = thread_key(thread->part, thread->pid);
    }
}

/* Selection sampling: every subset is as likely as any other. */
static void draw_snapshots(Report *report, const Evidence *counted)
{
    const Profile *profile = report->profile;
    g_autoptr(GRand) random = g_rand_new_with_seed(profile->seed);
    g_autoptr(GArray) candidates =
        filter_is_set(&report->options.filter) ? evidence_snapshots(counted) : NULL;
    unsigned total = !profile_has_moments(profile) ? 0
                     : candidates                  ? candidates->len
                                                   : profile->snapshots->len;
    for (unsigned i = 0; i < total; i++)
        if (g_rand_double(random) * (total - i) < report->options.show - report->shown->len)
            g_array_append_vals(report->shown,
                                candidates ? &g_array_index(candidates, unsigned, i) : &i, 1);
}

static void mark_collections(Report *report)
{
    const Profile *profile = report->profile;
    report->collections = g_new0(uint8_t, profile->snapshots->len + 1);
    for (unsigned t = 0; t < profile->threads->len; t++) {
        const GArray *spans = ((const Thread *)profile->threads->pdata[t])->spans;
        for (unsigned s = 0; s < spans->len; s++) {
            const Span *span = &g_array_index(spans, Span, s);
            if (span->sample->collection)
                memset(report->collections + span->first, (int)span->sample->collection,
                       span->count);
        }
    }
}

Report *report_new(const Profile *profile, ReportOptions options)
{
    Report *report = g_new(Report, 1);
    *report = (Report){
        .profile = profile,
        .options = options,
        .shown = g_array_new(false, false, sizeof(unsigned)),
        .active = g_ptr_array_new(),
        .idle = g_ptr_array_new(),
        .busy = g_ptr_array_new(),
        .attribution = attribution_new(options.library),
        .by_tid = g_hash_table_new(NULL, NULL),
        .busy_set = g_hash_table_new(NULL, NULL),
        .passes = g_hash_table_new(NULL, NULL),
    };
    mark_collections(report);
    split_threads(report);
    g_autoptr(Evidence) counted = report_evidence(report, report->active);
    draw_snapshots(report, counted);
    report->tallies = evidence_tally(counted);
    return report;
}

void report_free(Report *report)
{
    g_array_unref(report->shown);
    g_array_unref(report->tallies);
    g_ptr_array_unref(report->active);
    g_ptr_array_unref(report->idle);
    g_ptr_array_unref(report->busy);
    attribution_free(report->attribution);
    g_hash_table_unref(report->by_tid);
    g_hash_table_unref(report->busy_set);
    g_hash_table_unref(report->passes);
    g_free(report->collections);
    g_free(report);
}

bool report_includes(const Report *report, const Thread *thread, const Sample *sample)
{
    const Filter *filter = &report->options.filter;
    void *passes;
    if (!filter_is_set(filter))
        return true;
    if (!g_hash_table_lookup_extended(report->passes, sample, NULL, &passes)) {
        passes = GINT_TO_POINTER(filter_passes_sample(filter, sample));
        g_hash_table_insert(report->passes, (void *)sample, passes);
    }
    return passes && filter_passes_thread(filter, thread);
}

const Sample *report_sample_at(const Report *report, const Thread *thread, unsigned snapshot)
{
    const Sample *sample = thread_sample_at(thread, snapshot);
    return sample && report_includes(report, thread, sample) ? sample : NULL;
}

static void add_included(const Report *report, Evidence *evidence, const Thread *thread)
{
    for (unsigned i = 0; i < thread->spans->len; i++) {
        Span span = g_array_index(thread->spans, Span, i);
        if (report_includes(report, thread, span.sample))
            evidence_add(evidence, (Sighting){thread, span});
    }
}

Evidence *report_thread_evidence(const Report *report, const Thread *thread)
{
    Evidence *evidence = evidence_new(report->profile);
    add_included(report, evidence, thread);
    return evidence;
}

Evidence *report_evidence(const Report *report, const GPtrArray *threads)
{
    Evidence *evidence = evidence_new(report->profile);
    for (unsigned i = 0; i < threads->len; i++)
        add_included(report, evidence, threads->pdata[i]);
    return evidence;
}

const Thread *report_find_thread(const Report *report, unsigned part, pid_t tid)
{
    return g_hash_table_lookup(report->by_tid, thread_key(part, tid));
}

bool report_is_busy(const Report *report, const Thread *thread)
{
    return report->all_idle || g_hash_table_contains(report->busy_set, thread);
}

static int compare_times(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

PauseTimes report_pause_times(const Report *report)
{
    g_autoptr(GArray) pauses = g_array_new(false, false, sizeof(int64_t));
    for (unsigned i = 0; i < report->profile->snapshots->len; i++)
        if (profile_snapshot(report->profile, i)->pause_ns > 0)
            g_array_append_val(pauses, profile_snapshot(report->profile, i)->pause_ns);
    if (pauses->len == 0)
        return (PauseTimes){0};
    g_array_sort(pauses, compare_times);
    return (PauseTimes){g_array_index(pauses, int64_t, pauses->len / 2),
                        g_array_index(pauses, int64_t, pauses->len - 1)};
}

Amount report_amount(const Report *report)
{
    Amount all = {0};
    for (unsigned i = 0; i < report->tallies->len; i++)
        amount_add(&all, g_array_index(report->tallies, Tally, i).amount);
    return all;
}

Collection report_collection_at(const Report *report, unsigned snapshot)
{
    return (Collection)report->collections[snapshot];
}
