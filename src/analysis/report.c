#include "analysis/report.h"

/* Every snapshot found it at one stack, waiting for work. */
static bool is_idle(const Thread *thread)
{
    const Sample *first = g_array_index(thread->spans, Span, 0).sample;
    for (unsigned i = 0; i < thread->spans->len; i++) {
        const Sample *sample = g_array_index(thread->spans, Span, i).sample;
        bool waits_for_work = sample->wait && wait_kind_is_for_work(sample->wait->kind);
        if (sample->stack != first->stack ||
            !(waits_for_work || sample->stack_end == STACK_KERNEL_ONLY))
            return false;
    }
    return true;
}

static int by_id(const void *left, const void *right)
{
    const Thread *a = *(void *const *)left, *b = *(void *const *)right;
    return a->pid != b->pid ? a->pid - b->pid : a->tid - b->tid;
}

static void split_threads(Report *report)
{
    g_autoptr(GPtrArray) threads = g_ptr_array_new();
    g_ptr_array_extend(threads, report->profile->threads, NULL, NULL);
    g_ptr_array_sort(threads, by_id);
    report->all_idle = threads->len > 0;
    for (unsigned i = 0; i < threads->len; i++)
        report->all_idle &= is_idle(threads->pdata[i]);

    pid_t last_pid = 0;
    for (unsigned i = 0; i < threads->len; i++) {
        Thread *thread = threads->pdata[i];
        bool left_out = !report->options.all_threads && !report->all_idle && is_idle(thread);
        g_ptr_array_add(left_out ? report->idle : report->active, thread);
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
    g_free(report);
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
