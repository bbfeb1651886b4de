#include "analysis/report.h"

#include <string.h>

#include "analysis/background.h"
#include "analysis/frame_filter.h"
#include "analysis/services.h"
#include "profile/folding.h"

static bool is_in_signal_handler(const Sample *sample)
{
    for (const Stack *stack = sample->stack; stack; stack = stack->caller)
        if (g_str_equal(g_array_index(stack->location->frames, Frame, 0).function->name,
                        SIGNAL_FRAME_NAME))
            return true;
    return false;
}

/*
 * The garbage collector stops every thread, so such a span says nothing about whether
 * the thread is idle.
 */
static bool is_stopped_by_collector(const Report *report, const Span *span)
{
    const Sample *sample = span->sample;
    return (sample->wait && sample->wait->kind == WAIT_COLLECTOR) ||
           (report->collections[span->first] && !sample->collection &&
            is_in_signal_handler(sample));
}

const Sample *report_idle_sample(const Report *report, const Thread *thread)
{
    const Sample *usual = g_hash_table_lookup(report->background, thread);
    if (usual)
        return usual;
    for (unsigned i = 0; i < thread->spans->len; i++)
        if (!is_stopped_by_collector(report, &g_array_index(thread->spans, Span, i)))
            return g_array_index(thread->spans, Span, i).sample;
    return NULL;
}

/* Whether every sample found the thread at the same stack, waiting for work. */
static bool is_idle(const Report *report, const Thread *thread)
{
    const Sample *first = report_idle_sample(report, thread);
    for (unsigned i = 0; first && i < thread->spans->len; i++) {
        const Span *span = &g_array_index(thread->spans, Span, i);
        const Sample *sample = span->sample;
        if ((sample->stack != first->stack ||
             !(sample_awaits_work(sample) || sample->stack_end == STACK_KERNEL_ONLY)) &&
            !is_stopped_by_collector(report, span))
            return false;
    }
    return first && thread->cpu_samples->len == 0;
}

/* The set of thread_keys of the holders of every wait that is not a wait for work. */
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
    pid_t first = profile_crashing_tid(data);
    if (a->part != b->part)
        return a->part > b->part ? 1 : -1;
    if (first && (a->tid == first || b->tid == first))
        return (b->tid == first) - (a->tid == first);
    return a->pid != b->pid ? (a->pid > b->pid) - (a->pid < b->pid)
                            : (a->tid > b->tid) - (a->tid < b->tid);
}

static bool has_included_sample(const Report *report, const Thread *thread)
{
    if (!filter_is_set(&report->options.filter))
        return true;
    g_autoptr(SpanSet) spans = report_thread_spans(report, thread);
    return spans->items->len > 0;
}

/* Takes the background threads out of `busy_set`, unless another thread waits for them. */
static void set_background_aside(Report *report, const GPtrArray *threads, GHashTable *holders)
{
    if (report->profile->unit != UNIT_NANOSECONDS || filter_is_set(&report->options.filter))
        return;
    g_autoptr(GPtrArray) busy = g_ptr_array_new();
    for (unsigned i = 0; i < threads->len; i++)
        if (g_hash_table_contains(report->busy_set, threads->pdata[i]))
            g_ptr_array_add(busy, threads->pdata[i]);
    g_autoptr(GHashTable) found = find_background_threads(report->weights, busy);
    for (unsigned i = 0; i < busy->len; i++) {
        Thread *thread = busy->pdata[i];
        void *usual = g_hash_table_lookup(found, thread);
        if (usual && !g_hash_table_contains(holders, thread_key(thread->part, thread->tid))) {
            g_hash_table_remove(report->busy_set, thread);
            g_hash_table_insert(report->background, thread, usual);
        }
    }
}

/*
 * A JVM or V8 has many threads of its own that work in bursts. One that works little is idle, and
 * the waits of the others do not count beside the program's own threads.
 */
static void set_vm_services_aside(Report *report, const GPtrArray *threads)
{
    bool has_others = false;
    for (unsigned i = 0; i < threads->len && report->profile->unit == UNIT_NANOSECONDS &&
                         !filter_is_set(&report->options.filter);
         i++) {
        Thread *thread = threads->pdata[i];
        if (!g_hash_table_contains(report->busy_set, thread))
            continue;
        if (!thread_is_vm_service(thread)) {
            has_others = true;
            continue;
        }
        const Sample *usual = usual_wait_of_service(report->weights, thread);
        g_hash_table_insert(usual ? report->background : report->services, thread, (void *)usual);
        if (usual)
            g_hash_table_remove(report->busy_set, thread);
    }
    if (!has_others)
        g_hash_table_remove_all(report->services);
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
            (report->profile->fatal_signal &&
             thread->tid == profile_crashing_tid(report->profile)) ||
            g_hash_table_contains(holders, thread_key(thread->part, thread->tid)))
            g_hash_table_add(report->busy_set, thread);
    }
    set_background_aside(report, threads, holders);
    set_vm_services_aside(report, threads);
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

/* Picks the snapshots to print by selection sampling, so every subset is equally likely. */
static void draw_snapshots(Report *report, const SpanSet *counted)
{
    const Profile *profile = report->profile;
    g_autoptr(GRand) random = g_rand_new_with_seed(profile->seed);
    g_autoptr(GArray) candidates =
        filter_is_set(&report->options.filter) ? span_set_snapshots(counted) : NULL;
    unsigned total = !profile_has_timeline(profile) ? 0
                     : candidates                   ? candidates->len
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
            if (span->sample->collection >= COLLECTION_SOME)
                memset(report->collections + span->first, (int)span->sample->collection,
                       span->count);
        }
    }
}

Report *report_new(const Profile *profile, ReportOptions options)
{
    if (options.with_native)
        profile_unfold(profile);
    /* Whoever made folded stacks has chosen their frames already. */
    options.with_kernel |= profile->origin == ORIGIN_FOLDED;
    Report *report = g_new(Report, 1);
    *report = (Report){
        .profile = profile,
        .options = options,
        .shown = g_array_new(false, false, sizeof(unsigned)),
        .active = g_ptr_array_new(),
        .idle = g_ptr_array_new(),
        .busy = g_ptr_array_new(),
        .attribution = attribution_new(options.library),
        .weights = weights_new(profile),
        .coroutines = coroutines_of_profile(profile, &options.filter),
        .by_tid = g_hash_table_new(NULL, NULL),
        .background = g_hash_table_new(NULL, NULL),
        .busy_set = g_hash_table_new(NULL, NULL),
        .services = g_hash_table_new(NULL, NULL),
        .passes = g_hash_table_new(NULL, NULL),
    };
    mark_collections(report);
    split_threads(report);
    g_autoptr(SpanSet) counted = report_spans(report, report->active);
    draw_snapshots(report, counted);
    report->tallies = span_set_tally(counted);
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
    weights_free(report->weights);
    g_ptr_array_unref(report->coroutines);
    g_hash_table_unref(report->by_tid);
    g_hash_table_unref(report->busy_set);
    g_hash_table_unref(report->services);
    g_hash_table_unref(report->background);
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

static void add_included_spans(const Report *report, SpanSet *set, const Thread *thread,
                               bool with_waits)
{
    g_autoptr(SpanSet) all = weights_spans(report->weights, thread);
    for (unsigned i = 0; i < all->items->len; i++) {
        const Sample *sample = span_set_at(all, i)->span.sample;
        if (report_includes(report, thread, sample) &&
            (with_waits || sample->collection || !sample_awaits_work(sample)))
            span_set_add(set, *span_set_at(all, i));
    }
}

SpanSet *report_thread_spans(const Report *report, const Thread *thread)
{
    SpanSet *set = span_set_new(report->profile);
    add_included_spans(report, set, thread, true);
    return set;
}

SpanSet *report_spans(const Report *report, const GPtrArray *threads)
{
    SpanSet *set = span_set_new(report->profile);
    bool counts_all = report->options.all_threads && threads != report->busy;
    for (unsigned i = 0; i < threads->len; i++)
        add_included_spans(report, set, threads->pdata[i],
                           counts_all ||
                               !g_hash_table_contains(report->services, threads->pdata[i]));
    return set;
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

GPtrArray *report_frames(const Report *report, const Sample *sample)
{
    return report->options.with_kernel ? filtered_frames_with_kernel(sample)
                                       : filtered_frames(sample);
}

SummaryFlags report_summary_flags(const Report *report)
{
    return SUMMARY_FILTERED_FRAMES | (report->options.with_kernel ? SUMMARY_KERNEL_FRAMES : 0);
}

const Coroutines *report_coroutines_of(const Report *report, unsigned part, pid_t pid)
{
    for (unsigned i = report->coroutines->len; i > 0; i--) {
        const Coroutines *coroutines = report->coroutines->pdata[i - 1];
        if (coroutines->log->part == part && coroutines->log->pid == pid && coroutines->is_present)
            return coroutines;
    }
    return NULL;
}

GArray *report_coroutine_tallies(const Report *report, const Coroutines *coroutines)
{
    bool shows_all = report->options.all_threads;
    return coroutines_tally(coroutines, report->profile, shows_all || report->all_idle, shows_all);
}
