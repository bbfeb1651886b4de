/* The JSON document. Its fields are a contract: add to them, but never change one. */
#include <inttypes.h>

#include "analysis/calls.h"
#include "analysis/caveats.h"
#include "analysis/findings.h"
#include "analysis/summary.h"
#include "analysis/views.h"
#include "output/census.h"
#include "output/difference.h"
#include "output/format.h"
#include "output/json_stream.h"

static json_t *address_json(uint64_t address)
{
    return json_sprintf("0x%" PRIx64, address);
}

static json_t *frame_json(const Frame *frame)
{
    const Function *function = frame->function;
    const Location *location = frame->location;
    return json_pack("{s:s?, s:s?, s:o?, s:b, s:s?, s:o, s:o?, s:s, s:s?, s:n}",                 //
                     "function", function->has_symbol ? function->name : NULL,                   //
                     "file", frame->file,                                                        //
                     "line", frame->line ? json_integer(frame->line) : NULL,                     //
                     "inlined", frame->inlined,                                                  //
                     "module", function->module,                                                 //
                     "address", address_json(location->address),                                 //
                     "offset", function->module ? address_json(location->module_address) : NULL, //
                     "unwound_by", unwind_method_name(location->unwound_by),                     //
                     "source", frame->source,                                                    //
                     "args");
}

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

static json_t *frames_json(const Sample *sample)
{
    json_t *array = json_array();
    g_autoptr(GPtrArray) frames = stack_frames(sample->stack);
    g_autoptr(GPtrArray) arguments = sample_arguments(sample);
    for (unsigned i = 0; i < frames->len; i++) {
        json_t *frame = frame_json(frames->pdata[i]);
        if (arguments->pdata[i])
            json_object_set_new(frame, "args", arguments_json(arguments->pdata[i]));
        json_array_append_new(array, frame);
    }
    return array;
}

static json_t *holder_json(const Holder *holder)
{
    return json_pack("{s:i, s:o?, s:s?}", "pid", holder->pid, "tid",
                     holder->tid ? json_integer(holder->tid) : NULL, "program", holder->program);
}

static json_t *wait_json(const Wait *wait)
{
    static const char *const directions[] = {[FLOW_IN] = "read", [FLOW_OUT] = "write"};
    if (!wait)
        return NULL;
    json_t *holders = json_array();
    for (unsigned i = 0; i < wait->holder_count; i++)
        json_array_append_new(holders, holder_json(&wait->holders[i]));
    return json_pack("{s:s, s:s?, s:o, s:s?, s:s?, s:b, s:s?}",          //
                     "kind", wait_kind_name(wait->kind),                 //
                     "object", wait->object ? wait->object->name : NULL, //
                     "holders", holders,                                 //
                     "detail", wait->detail,                             //
                     "direction", directions[wait->flow],                //
                     "timed", wait->timed,                               //
                     "kernel_function", wait->kernel_function);
}

static json_t *thread_json(const Thread *thread, const Sample *sample)
{
    return json_pack("{s:i, s:i, s:s, s:s, s:s, s:s?, s:b, s:s?, s:o?, s:o}",  //
                     "pid", thread->pid,                                       //
                     "tid", thread->tid,                                       //
                     "name", sample->thread_name,                              //
                     "program", sample->program,                               //
                     "state", thread_state_name(sample->state),                //
                     "syscall", sample->syscall,                               //
                     "complete", sample->stack_end == STACK_COMPLETE,          //
                     "incomplete_reason", stack_end_reason(sample->stack_end), //
                     "wait", wait_json(sample->wait),                          //
                     "frames", frames_json(sample));
}

static json_t *snapshot_json(const Report *report, unsigned index)
{
    const Profile *profile = report->profile;
    json_t *threads = json_array();
    for (unsigned i = 0; i < profile->threads->len; i++) {
        const Sample *sample = report_sample_at(report, profile->threads->pdata[i], index);
        if (sample)
            json_array_append_new(threads, thread_json(profile->threads->pdata[i], sample));
    }
    const Snapshot *snapshot = profile_snapshot(profile, index);
    return json_pack("{s:i, s:I, s:I, s:I, s:b, s:s?, s:o}",       //
                     "number", index + 1,                          //
                     "time_ns", (json_int_t)snapshot->time_ns,     //
                     "pause_ns", (json_int_t)snapshot->pause_ns,   //
                     "weight_ns", (json_int_t)snapshot->weight_ns, //
                     "torn", snapshot->torn,                       //
                     "collection",
                     report_collection_at(report, index)
                         ? collections.names[report_collection_at(report, index)]
                         : NULL, //
                     "threads", threads);
}

/* The members for a weight are named for its unit. */
static const char *self_key(const Report *report)
{
    return report->profile->unit == UNIT_BYTES ? "self_bytes" : "self_ns";
}

static const char *total_key(const Report *report)
{
    return report->profile->unit == UNIT_BYTES ? "total_bytes" : "total_ns";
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
                     self_key(report), (json_int_t)cost->self.ns,                     //
                     total_key(report), (json_int_t)cost->total.ns,                   //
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
        json_array_append_new(functions,
                              cost_json(report, cost, call_cost_of(counted, cost->function)));
    }
    for (unsigned i = 0; i < counted->len; i++) {
        const CallCost *calls = &g_array_index(counted, CallCost, i);
        FunctionCost unseen = {.function = calls->entry->function};
        if (!summary_find(summary, unseen.function))
            json_array_append_new(functions, cost_json(report, &unseen, calls));
    }
    return functions;
}

static json_t *summary_json(const Report *report)
{
    g_autoptr(Summary) summary = summary_new(report->tallies, SUMMARY_EVERY_FRAME);
    json_t *idle = json_array();
    for (unsigned i = 0; i < report->idle->len; i++)
        json_array_append_new(idle, json_integer(((const Thread *)report->idle->pdata[i])->tid));
    PauseTimes pauses = report_pause_times(report);
    return json_pack("{s:i, s:I, s:I, s:I, s:b, s:I, s:I, s:I, s:o, s:o}",    //
                     "snapshots", report->profile->snapshots->len,            //
                     "samples", (json_int_t)summary->all.samples,             //
                     "running", (json_int_t)summary->running.samples,         //
                     total_key(report), (json_int_t)summary->all.ns,          //
                     "estimated", profile_is_estimated(report->profile),      //
                     "duration_ns", (json_int_t)report->profile->duration_ns, //
                     "median_pause_ns", (json_int_t)pauses.median_ns,         //
                     "longest_pause_ns", (json_int_t)pauses.longest_ns,       //
                     "idle_tids", idle,                                       //
                     "functions", functions_json(report, summary));
}

static json_t *notes_json(const Report *report)
{
    json_t *notes = json_array();
    g_autoptr(GPtrArray) caveats = report_caveats(report);
    for (unsigned i = 0; i < caveats->len; i++)
        json_array_append_new(notes, json_string(caveats->pdata[i]));
    return notes;
}

static json_t *view_json(const Report *report, const View *view)
{
    json_t *rows = json_array();
    for (unsigned i = 0; i < view->rows->len; i++) {
        const ViewRow *row = view->rows->pdata[i];
        json_array_append_new(rows, json_pack("{s:s, s:s?, s:i, s:I, s:I, s:I, s:I, s:I}", //
                                              "label", row->label,                         //
                                              "place", row->place,                         //
                                              "depth", row->depth,                         //
                                              "self", (json_int_t)row->self.samples,       //
                                              "total", (json_int_t)row->total.samples,     //
                                              "running", (json_int_t)row->running.samples, //
                                              self_key(report), (json_int_t)row->self.ns,  //
                                              total_key(report), (json_int_t)row->total.ns));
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

/* For an array of pid_t or unsigned. */
static json_t *numbers_json(const GArray *numbers, int added)
{
    json_t *array = json_array();
    for (unsigned i = 0; i < numbers->len; i++)
        json_array_append_new(array, json_integer(g_array_index(numbers, int, i) + added));
    return array;
}

static json_t *finding_json(const Report *report, const Finding *finding)
{
    g_autoptr(GArray) shown = finding_shown_snapshots(finding, report);
    const Share *share = &finding->share;
    json_t *interval = finding->snapshots->len == 0
                           ? NULL
                           : json_pack("{s:f, s:f, s:f}", "value", share->value, "low", share->low,
                                       "high", share->high);
    return json_pack("{s:s, s:o, s:o, s:o, s:o?, s:o?, s:i, s:o}",                  //
                     "kind", finding->kind,                                         //
                     "text", json_sprintf("%s: %s", finding->title, finding->text), //
                     "tids", numbers_json(finding->tids, 0),                        //
                     "behind_tids", numbers_json(finding->behind, 0),               //
                     "site", finding->site ? frame_json(finding->site) : NULL,      //
                     "share", interval,                                             //
                     "snapshot_count", finding->snapshots->len,                     //
                     "snapshots", numbers_json(shown, 1));
}

static json_t *findings_json(const Report *report)
{
    json_t *array = json_array();
    g_autoptr(GPtrArray) findings = report_findings(report);
    for (unsigned i = 0; i < findings->len; i++)
        json_array_append_new(array, finding_json(report, findings->pdata[i]));
    return array;
}

/* One snapshot at a time, since --show all can be far larger than the profile. */
static void write_json(const Report *report, Style style G_GNUC_UNUSED, FILE *file)
{
    const Profile *profile = report->profile;
    if (profile->origin == ORIGIN_CENSUS) {
        json_write_after(file, "", census_json(report, notes_json(report)));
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
    fputs(",\n\"snapshots\": [", file);
    for (unsigned i = 0; i < report->shown->len && !ferror(file); i++)
        json_write_after(file, i ? ",\n" : "\n",
                         snapshot_json(report, g_array_index(report->shown, unsigned, i)));
    json_write_after(file, "],\n\"summary\": ", summary_json(report));
    json_write_after(file, ",\n\"views\": ", views_json(report));
    json_write_after(file, ",\n\"notes\": ", notes_json(report));
    json_write_after(file, ",\n\"findings\": ", findings_json(report));
    fputs("}\n", file);
}

const Format json_format = {
    "json", {".json"}, .write = write_json, .write_difference = write_json_difference};
