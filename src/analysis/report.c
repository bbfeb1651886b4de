#include "analysis/report.h"

/* Every snapshot found it at one stack, waiting for work. */
static bool is_idle(const Thread *thread)
{
    const Sample *first = g_array_index(thread->spans, Span, 0).sample;
    for (unsigned i = 0; i < thread->spans->len; i++) {
        const Sample *sample = g_array_index(thread->spans, Span, i).sample;
        if (sample->stack != first->stack ||
            !(sample_awaits_work(sample) || sample->stack_end == STACK_KERNEL_ONLY))
            return false;
    }
    return true;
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
                    g_hash_table_add(tids, GINT_TO_POINTER(wait->holders[i].tid));
        }
    }
    return tids;
}

/* The thread that got a fatal signal comes first. */
static int by_id(const void *left, const void *right, void *data)
{
    const Thread *a = *(void *const *)left, *b = *(void *const *)right;
    pid_t first = ((const Profile *)data)->fatal_tid;
    if (a->tid == first || b->tid == first)
        return (b->tid == first) - (a->tid == first);
    return a->pid != b->pid ? (a->pid > b->pid) - (a->pid < b->pid)
                            : (a->tid > b->tid) - (a->tid < b->tid);
}

static void split_threads(Report *report)
{
    g_autoptr(GPtrArray) threads = g_ptr_array_new();
    g_ptr_array_extend(threads, report->profile->threads, NULL, NULL);
    g_ptr_array_sort_with_data(threads, by_id, (void *)report->profile);
    g_autoptr(GHashTable) holders = list_holders(report->profile);
    for (unsigned i = 0; i < threads->len; i++) {
        Thread *thread = threads->pdata[i];
        g_hash_table_insert(report->by_tid, GINT_TO_POINTER(thread->tid), thread);
        if (!is_idle(thread) || thread->tid == report->profile->fatal_tid ||
            g_hash_table_contains(holders, GINT_TO_POINTER(thread->tid)))
            g_hash_table_add(report->busy_set, thread);
    }
    report->all_idle = threads->len > 0 && g_hash_table_size(report->busy_set) == 0;

    pid_t last_pid = 0;
    for (unsigned i = 0; i < threads->len; i++) {
        Thread *thread = threads->pdata[i];
        bool is_busy = report_is_busy(report, thread);
        if (is_busy)
            g_ptr_array_add(report->busy, thread);
        g_ptr_array_add(is_busy || report->options.all_threads ? report->active : report->idle,
                        thread);
        report->process_count += thread->pid != last_pid;
        last_pid = thread->pid;
    }
}

/* Selection sampling: every subset is as likely as any other. */
static void draw_snapshots(Report *report)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(report->options.seed);
    unsigned total = report->profile->snapshots->len;
    for (unsigned index = 0; index < total; index++)
        if (g_rand_double(random) * (total - index) < report->options.show - report->shown->len)
            g_array_append_val(report->shown, index);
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
    };
    split_threads(report);
    draw_snapshots(report);
    report->tallies = tally_threads(profile, report->active);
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
    g_free(report);
}

const Thread *report_find_thread(const Report *report, pid_t tid)
{
    return g_hash_table_lookup(report->by_tid, GINT_TO_POINTER(tid));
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
