#include "profile/history.h"

#include <stdbool.h>
#include <string.h>

#include "base/units.h"

#define COUNTS_INTERVAL_NS (500 * NS_PER_MS)

enum {
    MAX_FAULT_PATHS = 64,
};

ProcessHistory *process_history_new(pid_t pid)
{
    ProcessHistory *history = g_new(ProcessHistory, 1);
    *history = (ProcessHistory){.pid = pid,
                                .vitals = g_array_new(false, false, sizeof(Vitals)),
                                .faults = g_array_new(false, false, sizeof(FaultCount))};
    return history;
}

void process_history_free(ProcessHistory *history)
{
    g_array_unref(history->vitals);
    g_array_unref(history->faults);
    g_free(history);
}

Vitals process_history_last(const ProcessHistory *history)
{
    const GArray *vitals = history->vitals;
    return vitals->len ? g_array_index(vitals, Vitals, vitals->len - 1) : (Vitals){0};
}

/* A sum over processes can fall, when one ends and is reaped by a process outside it. */
Vitals process_history_change(const ProcessHistory *history)
{
    Vitals last = process_history_last(history);
    Vitals first = history->vitals->len ? g_array_index(history->vitals, Vitals, 0) : last;
    return (Vitals){
        .time_ns = last.time_ns - first.time_ns,
        .on_cpu_ns = MAX(last.on_cpu_ns - first.on_cpu_ns, 0),
        .queued_ns = MAX(last.queued_ns - first.queued_ns, 0),
        .user_ns = MAX(last.user_ns - first.user_ns, 0),
        .system_ns = MAX(last.system_ns - first.system_ns, 0),
        .major_faults = MAX(last.major_faults - first.major_faults, 0),
        .minor_faults = MAX(last.minor_faults - first.minor_faults, 0),
        .rss_bytes = last.rss_bytes - first.rss_bytes,
        .periods = MAX(last.periods - first.periods, 0),
        .throttled_periods = MAX(last.throttled_periods - first.throttled_periods, 0),
        .offered_ns = MAX(last.offered_ns - first.offered_ns, 0),
        .idle_ns = MAX(last.idle_ns - first.idle_ns, 0),
    };
}

int64_t process_history_peak_rss(const ProcessHistory *history)
{
    int64_t peak = 0;
    for (unsigned i = 0; i < history->vitals->len; i++)
        peak = MAX(peak, g_array_index(history->vitals, Vitals, i).rss_bytes);
    return peak;
}

void process_history_add_faults(ProcessHistory *history, const char *path, int64_t count)
{
    for (unsigned i = 0; i < history->faults->len; i++) {
        FaultCount *faults = &g_array_index(history->faults, FaultCount, i);
        if (faults->path == path) {
            faults->count += count;
            return;
        }
    }
    if (history->faults->len < MAX_FAULT_PATHS)
        g_array_append_vals(history->faults, &((FaultCount){path, count}), 1);
}

void vitals_add_usage(Vitals *sum, const Vitals *more)
{
    sum->on_cpu_ns += more->on_cpu_ns;
    sum->queued_ns += more->queued_ns;
    sum->user_ns += more->user_ns;
    sum->system_ns += more->system_ns;
    sum->major_faults += more->major_faults;
    sum->minor_faults += more->minor_faults;
    sum->rss_bytes += more->rss_bytes;
}

void history_add_counts(GArray *counts, ThreadCounts now)
{
    if (counts->len >= 2) {
        ThreadCounts *last = &g_array_index(counts, ThreadCounts, counts->len - 1);
        const ThreadCounts *before = last - 1;
        bool is_unchanged =
            now.on_cpu_ns == before->on_cpu_ns && now.queued_ns == before->queued_ns;
        if (is_unchanged || last->time_ns - before->time_ns < COUNTS_INTERVAL_NS) {
            *last = now;
            return;
        }
    }
    g_array_append_val(counts, now);
}

void history_add_vitals(GArray *vitals, Vitals now)
{
    if (vitals->len >= 2) {
        Vitals *last = &g_array_index(vitals, Vitals, vitals->len - 1);
        const Vitals *before = last - 1;
        bool is_unchanged =
            now.on_cpu_ns == before->on_cpu_ns && now.queued_ns == before->queued_ns;
        if (is_unchanged || last->time_ns - before->time_ns < COUNTS_INTERVAL_NS) {
            *last = now;
            return;
        }
    }
    g_array_append_val(vitals, now);
}

/* Inserts a point at that time, on the straight line between its neighbours, if it has two. */
static void insert_point(GArray *points, int64_t time_ns)
{
    size_t count = g_array_get_element_size(points) / sizeof(int64_t);
    for (unsigned i = 1; i < points->len; i++) {
        const int64_t *after = (const int64_t *)points->data + i * count, *before = after - count;
        if (before[0] >= time_ns || after[0] <= time_ns)
            continue;
        double part = (double)(time_ns - before[0]) / (double)(after[0] - before[0]);
        int64_t point[VITALS_COUNT] = {time_ns};
        for (size_t k = 1; k < count; k++)
            point[k] = before[k] + (int64_t)(part * (double)(after[k] - before[k]));
        g_array_insert_vals(points, i, point, 1);
        return;
    }
}

void history_cut_counts(GArray *points, int64_t from_ns, int64_t to_ns)
{
    insert_point(points, from_ns);
    insert_point(points, to_ns);
    history_keep_window(points, from_ns, to_ns);
}

void history_keep_window(GArray *history, int64_t from_ns, int64_t to_ns)
{
    size_t size = g_array_get_element_size(history);
    unsigned kept = 0;
    for (unsigned i = 0; i < history->len; i++) {
        const int64_t *time = (const void *)(history->data + i * size);
        if (*time >= from_ns && *time <= to_ns)
            memmove(history->data + kept++ * size, time, size);
    }
    g_array_set_size(history, kept);
}
