/*
 * Chrome's trace events, for Perfetto. A function's slice lasts while it stays on the stack, and
 * a wait is one more slice under the innermost.
 */
#include "analysis/essential.h"
#include "analysis/phrases.h"
#include "output/format.h"
#include "output/json_stream.h"

typedef struct {
    FILE *file;
    const Profile *profile;
    const Thread *thread;
    GArray *open; /* what each open slice is of, outermost first */
    bool has_events;
} Writer;

/* Takes over `event`. Merged recordings can have the same IDs. */
static void write_event(Writer *writer, json_t *event)
{
    enum {
        HIGHEST_PID = 4194304
    };
    json_int_t offset = (json_int_t)writer->thread->part * HIGHEST_PID;
    json_object_set_new(event, "pid", json_integer(writer->thread->pid + offset));
    json_object_set_new(event, "tid", json_integer(writer->thread->tid + offset));
    json_write_after(writer->file, writer->has_events ? ",\n" : "\n", event);
    writer->has_events = true;
}

/* Slots lie end to end. A weight that is not a time is taken for microseconds. */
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

static void enter(Writer *writer, unsigned depth, const void *identity, const char *category,
                  const char *name, int64_t time)
{
    if (depth < writer->open->len && g_array_index(writer->open, const void *, depth) == identity)
        return;
    close_slices(writer, depth, time);
    g_array_append_val(writer->open, identity);
    write_event(writer, json_pack("{s:s, s:I, s:s, s:s}", "ph", "B", "ts", (json_int_t)time, "cat",
                                  category, "name", name));
}

static void write_span(Writer *writer, const Span *span)
{
    const Sample *sample = span->sample;
    int64_t time = microseconds_before(writer->profile, span->first);
    g_autoptr(GPtrArray) frames = essential_frames(sample);
    unsigned depth = 0;
    for (; depth < frames->len; depth++) {
        const Function *function =
            ((const Frame *)frames->pdata[frames->len - 1 - depth])->function;
        enter(writer, depth, function, "function", function->name, time);
    }
    if (sample->state != THREAD_RUNNING) {
        g_autofree char *situation = situation_phrase(sample, writer->thread->pid);
        g_autofree char *name = g_strdup_printf("[%s]", situation);
        enter(writer, depth++, sample, "wait", name, time);
    }
    close_slices(writer, depth, time);
}

static void write_thread(Writer *writer, const Report *report)
{
    g_autoptr(Evidence) life = report_thread_evidence(report, writer->thread);
    const Sample *last = evidence_at(life, life->sightings->len - 1)->span.sample;
    write_event(writer, json_pack("{s:s, s:s, s:{s:s}}", "ph", "M", "name", "process_name", "args",
                                  "name", last->program));
    write_event(writer, json_pack("{s:s, s:s, s:{s:s}}", "ph", "M", "name", "thread_name", "args",
                                  "name", last->thread_name));
    for (unsigned i = 0; i < life->sightings->len; i++) {
        const Span *span = &evidence_at(life, i)->span;
        unsigned end = span->first + span->count;
        write_span(writer, span);
        if (i + 1 == life->sightings->len || evidence_at(life, i + 1)->span.first != end)
            close_slices(writer, 0, microseconds_before(writer->profile, end));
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
    fputs("]}\n", file);
}

const Format trace_format = {"trace", {".trace", ".trace.json"}, .write = write_trace};
