/* The JSON document. Its fields are a contract: add to them, but never change one. */
#include "analysis/calls.h"
#include "analysis/process_groups.h"
#include "analysis/summary.h"
#include "analysis/views.h"
#include "findings/findings.h"
#include "output/difference.h"
#include "output/format.h"
#include "output/heap_snapshot.h"
#include "output/json_coroutines.h"
#include "output/json_stream.h"
#include "output/json_values.h"
#include "profile/shifts.h"

static json_t *arguments_json(const GPtrArray *arguments)
{
    json_t *array = json_array();
    for (unsigned i = 0; i < arguments->len; i++) {
        const Argument *argument = arguments->pdata[i];
        json_array_append_new(
            array, json_pack("{s:s, s:s}", "name", argument->name, "value", argument->value));
    }
    return array;
}

static json_t *frames_json(const Thread *thread, const Sample *sample, int64_t time_ns)
{
    json_t *array = json_array();
    g_autoptr(GPtrArray) frames = stack_all_frames(sample->stack);
    g_autoptr(GPtrArray) arguments = sample_arguments(sample);
    for (unsigned i = 0; i < frames->len; i++) {
        uint64_t address =
            thread_address_of(thread, time_ns, ((const Frame *)frames->pdata[i])->location);
        json_t *frame = frame_json(frames->pdata[i], &address);
        if (arguments->pdata[i])
            json_object_set_new(frame, "args", arguments_json(arguments->pdata[i]));
        json_array_append_new(array, frame);
    }
    return array;
}

static json_t *kernel_frames_json(const Sample *sample)
{
    json_t *array = json_array();
    g_autoptr(GPtrArray) frames = stack_frames(sample_kernel_stack(sample));
    for (unsigned i = 0; i < frames->len; i++)
        json_array_append_new(array, frame_json(frames->pdata[i], NULL));
    return array;
}

static json_t *thread_json(const Profile *profile, const Thread *thread, const Sample *sample,
                           unsigned index)
{
    int64_t asleep_ns = profile_asleep_ns(profile, thread, index);
    int64_t time_ns = profile_snapshot(profile, index)->time_ns;
    const CommandLine *command = sample->command;
    return json_pack(
        "{s:i, s:i, s:s, s:s, s:s?, s:s?, s:s, s:b, s:o?, s:s?, s:b, s:s?, s:o?, s:o, s:o}", //
        "pid", thread->pid,                                                                  //
        "tid", thread->tid,                                                                  //
        "name", sample->thread_name,                                                         //
        "program", sample->program,                                                          //
        "command", command ? command->text : NULL,                                           //
        "short_command", command ? command->brief : NULL,                                    //
        "state", thread_state_name(sample->state),                                           //
        "queued", sample->is_queued,                                                         //
        "asleep_ns", asleep_ns < 0 ? NULL : json_integer(asleep_ns),                         //
        "syscall", sample->syscall,                                                          //
        "complete", sample->stack_end == STACK_COMPLETE,                                     //
        "incomplete_reason", stack_end_reason(sample->stack_end),                            //
        "wait", wait_json(sample->wait),                                                     //
        "frames", frames_json(thread, sample, time_ns),                                      //
        "kernel_frames", kernel_frames_json(sample));
}

static json_t *snapshot_json(const Report *report, unsigned index)
{
    const Profile *profile = report->profile;
    json_t *threads = json_array();
    for (unsigned i = 0; i < profile->threads->len; i++) {
        const Sample *sample = report_sample_at(report, profile->threads->pdata[i], index);
        if (sample)
            json_array_append_new(threads,
                                  thread_json(profile, profile->threads->pdata[i], sample, index));
    }
    const Snapshot *snapshot = profile_snapshot(profile, index);
    return json_pack("{s:i, s:I, s:I, s:I, s:I, s:b, s:s?, s:o}", //
                     "number", index + 1,                         //
                     "time_ns", (json_int_t)snapshot->time_ns,    //
                     "pause_ns", (json_int_t)snapshot->pause_ns,  //
                     "weight_ns", (json_int_t)snapshot->weight,   //
                     "skew_ns", (json_int_t)snapshot->skew_ns,    //
                     "torn", !snapshot_is_one_instant(snapshot),  //
                     "collection",
                     report_collection_at(report, index)
                         ? collections.names[report_collection_at(report, index)]
                         : NULL, //
                     "threads", threads);
}

static void write_snapshot(FILE *file, const char *prefix, const Report *report, unsigned index)
{
    json_t *snapshot = snapshot_json(report, index);
    fprintf(file, "%s{", prefix);
    json_dumpf(snapshot, file, JSON_EMBED | JSON_ENSURE_ASCII);
    json_decref(snapshot);
    json_write_coroutines(file, report, profile_snapshot(report->profile, index)->time_ns);
    fputc('}', file);
}

/* The JSON members that hold a weight are named for the profile's unit. */
static const char *self_key(const Report *report)
{
    return report->profile->unit == UNIT_BYTES ? "self_bytes" : "self_ns";
}

static const char *total_key(const Report *report)
{
    return report->profile->unit == UNIT_BYTES ? "total_bytes" : "total_ns";
}

/* Adds the parts of a time to `object`, and returns it. */
static json_t *with_time_parts(const Report *report, json_t *object, Amount total, Amount self)
{
    if (profile_has_timeline(report->profile))
        json_object_update_new(object, json_pack("{s:I, s:I, s:I}",                     //
                                                 "on_cpu_ns", (json_int_t)total.on_cpu, //
                                                 "queued_ns", (json_int_t)total.queued, //
                                                 "self_on_cpu_ns", (json_int_t)self.on_cpu));
    return object;
}

static json_t *cost_json(const Report *report, const FunctionCost *cost, const CallCost *calls)
{
    double each_ns = calls ? call_cost_each_ns(calls) : 0;
    return json_pack("{s:s, s:s?, s:I, s:I, s:I, s:I, s:I, s:o?, s:o*, s:o*}",        //
                     "function", cost->function->name,                                //
                     "module", cost->function->module,                                //
                     "self", (json_int_t)cost->self.samples,                          //
                     "total", (json_int_t)cost->total.samples,                        //
                     "running", (json_int_t)cost->running.samples,                    //
                     self_key(report), (json_int_t)cost->self.weight,                 //
                     total_key(report), (json_int_t)cost->total.weight,               //
                     "calls", calls ? json_integer((json_int_t)calls->count) : NULL,  //
                     "calls_partial", calls ? json_boolean(calls->is_partial) : NULL, //
                     "ns_per_call", each_ns > 0 ? json_real(each_ns) : NULL);
}

static json_t *functions_json(const Report *report, const Summary *summary)
{
    g_autoptr(GArray) counted = profile_call_costs(report->profile);
    json_t *functions = json_array();
    for (unsigned i = 0; i < summary->functions->len; i++) {
        const FunctionCost *cost = summary->functions->pdata[i];
        json_t *entry = cost_json(report, cost, call_cost_of(counted, cost->function));
        json_array_append_new(functions, with_time_parts(report, entry, cost->total, cost->self));
    }
    for (unsigned i = 0; i < counted->len; i++) {
        const CallCost *calls = &g_array_index(counted, CallCost, i);
        FunctionCost unsampled = {.function = calls->entry->function};
        if (!summary_find(summary, unsampled.function))
            json_array_append_new(functions,
                                  with_time_parts(report, cost_json(report, &unsampled, calls),
                                                  unsampled.total, unsampled.self));
    }
    return functions;
}

static json_t *summary_json(const Report *report)
{
    bool is_folded = report->profile->origin == ORIGIN_FOLDED;
    g_autoptr(Summary) summary =
        summary_new(report->tallies, SUMMARY_EVERY_FRAME | (is_folded ? SUMMARY_KERNEL_FRAMES : 0));
    json_t *idle = json_array();
    for (unsigned i = 0; i < report->idle->len; i++)
        json_array_append_new(idle, json_integer(((const Thread *)report->idle->pdata[i])->tid));
    PauseTimes pauses = report_pause_times(report);
    json_t *object = json_pack("{s:i, s:I, s:I, s:I, s:I, s:b, s:I, s:I, s:I, s:o, s:o}", //
                               "snapshots", report->profile->snapshots->len,              //
                               "samples", (json_int_t)summary->all.samples,               //
                               "cpu_samples", (json_int_t)summary->all.cpu_samples,       //
                               "running", (json_int_t)summary->running.samples,           //
                               total_key(report), (json_int_t)summary->all.weight,        //
                               "estimated", profile_is_estimated(report->profile),        //
                               "duration_ns", (json_int_t)report->profile->duration_ns,   //
                               "median_pause_ns", (json_int_t)pauses.median_ns,           //
                               "longest_pause_ns", (json_int_t)pauses.longest_ns,         //
                               "idle_tids", idle,                                         //
                               "functions", functions_json(report, summary));
    if (report->profile->unit == UNIT_BYTES)
        json_object_set_new(object, "total_unknown", json_boolean(report->profile->total_unknown));
    return with_time_parts(report, object, summary->all, summary->all);
}

static json_t *process_json(const ProcessHistory *history)
{
    Vitals change = process_history_change(history);
    double quota = history->limits.quota_cpus;
    return json_pack("{s:i, s:s?, s:s?, s:I, s:I, s:I, s:I, s:I, s:I, s:I, s:I, s:o?, s:I, s:I}", //
                     "pid", history->pid,                                                         //
                     "program", history->program,                                                 //
                     "command", history->command,                                                 //
                     "on_cpu_ns", (json_int_t)change.on_cpu_ns,                                   //
                     "queued_ns", (json_int_t)change.queued_ns,                                   //
                     "user_ns", (json_int_t)change.user_ns,                                       //
                     "system_ns", (json_int_t)change.system_ns,                                   //
                     "major_faults", (json_int_t)change.major_faults,                             //
                     "minor_faults", (json_int_t)change.minor_faults,                             //
                     "rss_bytes", (json_int_t)process_history_last(history).rss_bytes,            //
                     "rss_change_bytes", (json_int_t)change.rss_bytes,                            //
                     "quota_cpus", quota > 0 ? json_real(quota) : NULL,                           //
                     "periods", (json_int_t)change.periods,                                       //
                     "throttled_periods", (json_int_t)change.throttled_periods);
}

static json_t *processes_json(const Profile *profile)
{
    json_t *list = json_array();
    for (unsigned i = 0; i < profile->processes->len; i++) {
        const ProcessHistory *history = profile->processes->pdata[i];
        if (history->pid && history->vitals->len > 0)
            json_array_append_new(list, process_json(history));
    }
    return list;
}

static json_t *view_json(const Report *report, const View *view)
{
    json_t *rows = json_array();
    for (unsigned i = 0; i < view->rows->len; i++) {
        const ViewRow *row = view->rows->pdata[i];
        json_t *entry = json_pack("{s:s, s:s?, s:i, s:I, s:I, s:I, s:I, s:I}",    //
                                  "label", row->label,                            //
                                  "place", row->place,                            //
                                  "depth", row->depth,                            //
                                  "self", (json_int_t)row->self.samples,          //
                                  "total", (json_int_t)row->total.samples,        //
                                  "running", (json_int_t)row->running.samples,    //
                                  self_key(report), (json_int_t)row->self.weight, //
                                  total_key(report), (json_int_t)row->total.weight);
        json_array_append_new(rows, with_time_parts(report, entry, row->total, row->self));
    }
    return rows;
}

static json_t *views_json(const Report *report)
{
    json_t *object = json_object();
    g_autoptr(GPtrArray) views = report_views(report);
    for (unsigned i = 0; i < views->len; i++)
        json_object_set_new(object, ((const View *)views->pdata[i])->name,
                            view_json(report, views->pdata[i]));
    return object;
}

/* Converts an array of pid_t or unsigned, with `offset` added to each element. */
static json_t *numbers_json(const GArray *numbers, int offset)
{
    json_t *array = json_array();
    for (unsigned i = 0; i < numbers->len; i++)
        json_array_append_new(array, json_integer(g_array_index(numbers, int, i) + offset));
    return array;
}

static json_t *process_group_json(const ProcessGroup *group)
{
    const CommandLine *command = group->command;
    return json_pack("{s:o, s:s, s:s?, s:s?, s:I, s:I, s:s?}",         //
                     "pids", numbers_json(group->pids, 0),             //
                     "program", group->program,                        //
                     "command", command ? command->text : NULL,        //
                     "short_command", command ? command->brief : NULL, //
                     "seen_ns", (json_int_t)group->seen,               //
                     "on_cpu_ns", (json_int_t)group->all.on_cpu,       //
                     "odd", group->oddity);
}

static json_t *process_groups_json(const Report *report)
{
    json_t *array = json_array();
    g_autoptr(GPtrArray) groups =
        profile_has_timeline(report->profile) ? report_process_groups(report) : g_ptr_array_new();
    for (unsigned i = 0; i < groups->len; i++)
        json_array_append_new(array, process_group_json(groups->pdata[i]));
    return array;
}

static json_t *site_json(const Report *report, const Finding *finding)
{
    uint64_t address;
    if (!finding->site)
        return NULL;
    bool is_known =
        profile_address_of(report->profile, finding->tids, finding->site->location, &address);
    return frame_json(finding->site, is_known ? &address : NULL);
}

static json_t *finding_json(const Report *report, const Finding *finding)
{
    g_autoptr(GArray) shown = finding_shown_snapshots(finding, report);
    const Share *share = &finding->share;
    json_t *interval = finding->snapshots->len == 0
                           ? NULL
                           : json_pack("{s:f, s:f, s:f}", "value", share->value, "low",
                                       share->lacks_interval ? 0 : share->low, "high",
                                       share->lacks_interval ? 1 : share->high);
    json_t *object = json_pack("{s:s, s:o, s:o, s:o, s:o?, s:o?, s:i, s:o}",                  //
                               "kind", finding->kind,                                         //
                               "text", json_sprintf("%s: %s", finding->title, finding->text), //
                               "tids", numbers_json(finding->tids, 0),                        //
                               "behind_tids", numbers_json(finding->behind, 0),               //
                               "site", site_json(report, finding),                            //
                               "share", interval,                                             //
                               "snapshot_count", finding->snapshots->len,                     //
                               "snapshots", numbers_json(shown, 1));
    json_t *ids = json_array();
    for (unsigned i = 0; finding->coroutines && i < finding->coroutines->len; i++)
        json_array_append_new(ids, json_integer(g_array_index(finding->coroutines, json_int_t, i)));
    json_object_set_new(object, "coroutine_ids", ids);
    if (finding->duration_ns > 0) {
        json_object_set_new(object, "start_ns", json_integer(finding->start_ns));
        json_object_set_new(object, "duration_ns", json_integer(finding->duration_ns));
    }
    return object;
}

static json_t *findings_json(const Report *report)
{
    json_t *array = json_array();
    g_autoptr(GPtrArray) findings = report_findings(report);
    for (unsigned i = 0; i < findings->len; i++)
        json_array_append_new(array, finding_json(report, findings->pdata[i]));
    return array;
}

/* Writes one snapshot at a time, since with --show all the JSON can dwarf the profile. */
static void write_json(const Report *report, Style style G_GNUC_UNUSED, FILE *file)
{
    const Profile *profile = report->profile;
    if (profile->origin == ORIGIN_HEAP_SNAPSHOT) {
        json_write_after(file, "", heap_snapshot_json(report, notes_json(report)));
        fputc('\n', file);
        return;
    }
    json_write_after(file, "{\"version\": ", json_integer(JSON_VERSION));
    json_write_after(file, ", \"pid\": ", json_integer(profile->pid));
    json_write_after(file, ", \"program\": ", json_pack("s?", profile->program));
    json_write_after(file, ", \"unit\": ", json_string(weight_units.names[profile->unit]));
    json_write_after(file, ", \"signal\": ",
                     profile->fatal_signal ? json_pack("{s:s, s:i}", "text", profile->fatal_signal,
                                                       "tid", profile->fatal_tid)
                                           : json_null());
    json_write_after(file, ",\n\"processes\": ", processes_json(profile));
    json_write_after(file, ",\n\"process_groups\": ", process_groups_json(report));
    fputs(",\n\"snapshots\": [", file);
    for (unsigned i = 0; i < report->shown->len && !ferror(file); i++)
        write_snapshot(file, i ? ",\n" : "\n", report, g_array_index(report->shown, unsigned, i));
    json_write_after(file, "],\n\"summary\": ", summary_json(report));
    json_write_after(file, ",\n\"views\": ", views_json(report));
    json_write_after(file, ",\n\"notes\": ", notes_json(report));
    json_write_after(file, ",\n\"findings\": ", findings_json(report));
    fputs("}\n", file);
}

const Format json_format = {
    "json", {".json"}, .write = write_json, .write_difference = write_json_difference};
