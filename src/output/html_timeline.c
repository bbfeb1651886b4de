#include "output/html_timeline.h"

#include "analysis/stalls.h"

/* Over less time, the kernel's counts are too coarse for a rate. */
#define MIN_VITALS_GAP_NS (50 * NS_PER_MS)

typedef bool (*SnapshotTest)(const Report *report, unsigned index);

static bool is_in_collection(const Report *report, unsigned index)
{
    return report_collection_at(report, index) != COLLECTION_NONE;
}

static bool is_spread_out(const Report *report, unsigned index)
{
    return !snapshot_is_one_instant(profile_snapshot(report->profile, index));
}

/* `runs`, which may be NULL, is a flat list of the same pairs, for the axis. Takes `text`. */
static void add_mark(json_t *marks, json_t *runs, unsigned first, unsigned count, json_t *text)
{
    json_array_append_new(marks, json_pack("[i, i, o]", first, count, text));
    json_array_append_new(runs, json_integer(first));
    json_array_append_new(runs, json_integer(count));
}

static void mark_runs(json_t *marks, json_t *runs, const Report *report, SnapshotTest test,
                      const char *text)
{
    for (unsigned first = 0, end; first < report->profile->snapshots->len; first = end + 1) {
        for (end = first; end < report->profile->snapshots->len && test(report, end);)
            end++;
        if (end > first)
            add_mark(marks, runs, first, end - first, json_string(text));
    }
}

static json_t *marks_json(const Report *report)
{
    json_t *marks = json_array(), *stall_runs = json_array(), *collection_runs = json_array();
    g_autoptr(GArray) stalls = report_stalls(report);
    for (unsigned i = 0; i < stalls->len; i++) {
        const Stall *stall = &g_array_index(stalls, Stall, i);
        add_mark(marks, stall_runs, stall->first, stall->count,
                 json_sprintf("during a stall of thread %d", stall->thread->tid));
    }
    mark_runs(marks, collection_runs, report, is_in_collection, "during a garbage collection");
    mark_runs(marks, NULL, report, is_spread_out, "not proved to be one instant");
    return json_pack("{s:o, s:{s:o, s:o}}", "marks", marks, "markedRuns", "stall", stall_runs,
                     "collection", collection_runs);
}

static const ProcessHistory *history_to_plot(const Profile *profile)
{
    if (profile->processes->len == 0 || profile->part_count > 1 ||
        profile->unit != UNIT_NANOSECONDS)
        return NULL;
    const ProcessHistory *total = profile_total(profile, 0);
    return total ? total : profile->processes->pdata[0];
}

static void add_series(json_t *list, const char *name, const char *unit, json_t *values)
{
    bool is_flat = true;
    for (size_t i = 0; i < json_array_size(values); i++)
        is_flat &= json_number_value(json_array_get(values, i)) == 0;
    if (is_flat || json_array_size(values) < 2)
        json_decref(values);
    else
        json_array_append_new(
            list, json_pack("{s:s, s:s*, s:o}", "name", name, "unit", unit, "values", values));
}

static json_t *rate_json(int64_t now, int64_t before, double time)
{
    return json_real(time > 0 ? MAX((double)now - (double)before, 0) / time : 0);
}

/* A rate is of the time since the point before. */
static json_t *vitals_json(const Profile *profile)
{
    const ProcessHistory *history = history_to_plot(profile);
    json_t *times = json_array(), *cpus = json_array(), *queued = json_array(),
           *faults = json_array(), *memory = json_array(), *series = json_array();
    const Vitals *last = NULL;
    for (unsigned i = 0; history && i < history->vitals->len; i++) {
        const Vitals *now = &g_array_index(history->vitals, Vitals, i), *before = last ? last : now;
        double time = (double)now->time_ns - (double)before->time_ns;
        if (last && time < MIN_VITALS_GAP_NS)
            continue;
        json_array_append_new(times, json_integer(now->time_ns / NS_PER_US));
        json_array_append_new(cpus, rate_json(now->on_cpu_ns, before->on_cpu_ns, time));
        json_array_append_new(queued, rate_json(now->queued_ns, before->queued_ns, time));
        json_array_append_new(
            faults, rate_json(now->major_faults, before->major_faults, time / NS_PER_SECOND));
        json_array_append_new(memory, json_integer(now->rss_bytes));
        last = now;
    }
    add_series(series, "CPUs used", NULL, cpus);
    add_series(series, "Threads queued", NULL, queued);
    add_series(series, "Major faults a second", NULL, faults);
    add_series(series, "Resident", "bytes", memory);
    return json_pack("{s:o, s:o}", "vitalTimes", times, "series", series);
}

json_t *page_timeline_json(const Report *report)
{
    json_t *times = json_array(), *weights = json_array();
    for (unsigned i = 0; i < report->profile->snapshots->len; i++) {
        const Snapshot *snapshot = profile_snapshot(report->profile, i);
        json_array_append_new(times, json_integer(snapshot->time_ns / NS_PER_US));
        json_array_append_new(weights, json_integer(snapshot->weight));
    }
    json_t *data = json_pack("{s:o, s:o}", "times", times, "weights", weights);
    json_object_update_new(data, marks_json(report));
    json_object_update_new(data, vitals_json(report->profile));
    return data;
}
