/*
 * Chrome's trace events, for Perfetto. A function's slice lasts while it stays on the stack, and
 * a wait is one more slice under the innermost.
 */
#include "analysis/coroutine_groups.h"
#include "analysis/descriptions.h"
#include "output/format.h"
#include "output/json_stream.h"

enum {
    PID_MAX_LIMIT = 4194304,
    FIRST_GROUP_TID = 1 << 30, /* for the tracks of goroutines */
};

typedef struct {
    FILE *file;
    const Profile *profile;
    const Thread *thread;
    GArray *open; /* the Function or Sample of each open slice, outermost first */
    bool has_events;
} Writer;

/* Takes ownership of `event`. Merged recordings can repeat IDs, so each part's are offset. */
static void write_event(Writer *writer, json_t *event)
{
    json_int_t offset = (json_int_t)writer->thread->part * PID_MAX_LIMIT;
    json_object_set_new(event, "pid", json_integer(writer->thread->pid + offset));
    json_object_set_new(event, "tid", json_integer(writer->thread->tid + offset));
    json_write_after(writer->file, writer->has_events ? ",\n" : "\n", event);
    writer->has_events = true;
}

/*
 * A snapshot starts where the weights of the earlier ones end. A weight that is not a time is
 * treated as microseconds.
 */
static int64_t microseconds_before(const Profile *profile, unsigned snapshot)
{
    int64_t weight = profile_span_weight(profile, &(Span){.count = snapshot});
    return profile->unit == UNIT_NANOSECONDS ? weight / NS_PER_US : weight;
}

static void close_slices(Writer *writer, unsigned kept, int64_t time)
{
    for (; writer->open->len > kept; g_array_set_size(writer->open, writer->open->len - 1))
        write_event(writer, json_pack("{s:s, s:I}", "ph", "E", "ts", (json_int_t)time));
}

static void open_slice(Writer *writer, unsigned depth, const void *identity, const char *category,
                       const char *name, int64_t time)
{
    if (depth < writer->open->len && g_array_index(writer->open, const void *, depth) == identity)
        return;
    close_slices(writer, depth, time);
    g_array_append_val(writer->open, identity);
    write_event(writer, json_pack("{s:s, s:I, s:s, s:s}", "ph", "B", "ts", (json_int_t)time, "cat",
                                  category, "name", name));
}

static void write_span(Writer *writer, const Report *report, const Span *span, const char *activity)
{
    const Sample *sample = span->sample;
    int64_t time = microseconds_before(writer->profile, span->first);
    g_autoptr(GPtrArray) frames = report_frames(report, sample);
    unsigned depth = 0;
    for (; depth < frames->len; depth++) {
        const Function *function =
            ((const Frame *)frames->pdata[frames->len - 1 - depth])->function;
        open_slice(writer, depth, function, "function", function->name, time);
    }
    if (!sample_is_on_cpu(sample)) {
        g_autofree char *name = g_strdup_printf("[%s]", activity);
        open_slice(writer, depth++, sample, "wait", name, time);
    }
    close_slices(writer, depth, time);
}

static void write_thread(Writer *writer, const Report *report)
{
    g_autoptr(SpanSet) spans = report_thread_spans(report, writer->thread);
    const Sample *last = span_set_at(spans, spans->items->len - 1)->span.sample;
    write_event(writer, json_pack("{s:s, s:s, s:{s:s}}", "ph", "M", "name", "process_name", "args",
                                  "name", last->program));
    write_event(writer, json_pack("{s:s, s:s, s:{s:s}}", "ph", "M", "name", "thread_name", "args",
                                  "name", last->thread_name));
    unsigned end = 0;
    for (unsigned i = 0; i < spans->items->len; i++) {
        const Span *span = &span_set_at(spans, i)->span;
        if (span_set_at(spans, i)->is_extra)
            continue;
        if (span->first != end)
            close_slices(writer, 0, microseconds_before(writer->profile, end));
        g_autofree char *activity =
            describe_activity_and_holders(span->sample, writer->thread->pid);
        write_span(writer, report, span, activity);
        end = span->first + span->count;
    }
    close_slices(writer, 0, microseconds_before(writer->profile, end));
}

/* Each group of the goroutines at the end gets a track, from when its first was seen there. */
static void write_coroutines(Writer *writer, const Report *report, const Coroutines *coroutines)
{
    const Profile *profile = writer->profile;
    g_autoptr(GArray) groups =
        coroutines_group(coroutines, report->attribution, report->options.all_threads);
    for (unsigned i = 0; coroutines->is_present && i < groups->len; i++) {
        const CoroutineGroup *group = &g_array_index(groups, CoroutineGroup, i);
        Span span = {profile_snapshots_before(profile, group->first->time_ns), 0,
                     group->first->sample};
        if (!span.sample->stack || span.first == profile->snapshots->len)
            continue;
        Thread track = {.pid = coroutines->log->pid,
                        .tid = FIRST_GROUP_TID + (pid_t)i,
                        .part = coroutines->log->part};
        g_autofree char *name = describe_coroutine_group(group),
                        *activity = describe_coroutine_activity(group);
        writer->thread = &track;
        write_event(writer, json_pack("{s:s, s:s, s:{s:s}}", "ph", "M", "name", "thread_name",
                                      "args", "name", name));
        write_span(writer, report, &span, activity);
        close_slices(writer, 0, microseconds_before(profile, profile->snapshots->len));
        writer->thread = NULL;
    }
}

static void write_trace(const Report *report, Style style G_GNUC_UNUSED, FILE *file)
{
    g_autoptr(GArray) open = g_array_new(false, false, sizeof(void *));
    Writer writer = {.file = file, .profile = report->profile, .open = open};
    fputs("{\"displayTimeUnit\": \"ms\", \"traceEvents\": [", file);
    for (unsigned i = 0; i < report->active->len && !ferror(file); i++) {
        writer.thread = report->active->pdata[i];
        write_thread(&writer, report);
    }
    for (unsigned i = 0; i < report->coroutines->len; i++)
        write_coroutines(&writer, report, report->coroutines->pdata[i]);
    fputs("]}\n", file);
}

const Format trace_format = {"trace", {".trace", ".trace.json"}, .write = write_trace};
