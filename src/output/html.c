/* One page that works offline. Its markup, style and scripts are in html/, and this adds the data.
 */
#include <jansson.h>

#include "analysis/calls.h"
#include "analysis/caveats.h"
#include "analysis/essential.h"
#include "analysis/findings.h"
#include "analysis/headline.h"
#include "analysis/phrases.h"
#include "analysis/words.h"
#include "output/format.h"
#include "output/numbering.h"
#include "output/trail.h"

#define FILE_TEXT(name) ".incbin \"src/output/html/" name "\"\n"
#define EMBED(symbol, files)                                                                       \
    __asm__(".pushsection .rodata\n" #symbol ":\n" files ".byte 0\n.popsection");                  \
    extern const char(symbol)[]

EMBED(page_markup, FILE_TEXT("page.html"));
EMBED(page_style, FILE_TEXT("page.css"));
EMBED(page_script,
      FILE_TEXT("model.js") FILE_TEXT("dom.js") FILE_TEXT("timeline.js") FILE_TEXT("snapshot.js")
          FILE_TEXT("flame.js") FILE_TEXT("summary.js") FILE_TEXT("main.js"));

enum {
    WIDEST_SHORT_NAME = 56,
    WIDEST_PLACE = 40,
};

typedef struct {
    Numbering *numbers;
    json_t *list;
} Table;

typedef struct {
    Trails *trails;
    Table functions, frames, nodes, samples;
} Data;

static unsigned function_number(Data *data, const Frame *frame)
{
    const Function *function = frame->function;
    unsigned number;
    if (!numbering_add(data->functions.numbers, function, &number))
        return number;
    g_autofree char *name = printable(function->name);
    g_autofree char *short_name = fit_function_name(function->name, WIDEST_SHORT_NAME);
    json_array_append_new(data->functions.list,
                          json_pack("{s:s, s:s, s:s?, s:b}", "name", name, "short", short_name,
                                    "module", function_module_name(function), "runtime",
                                    frame_is_runtime(frame)));
    return number;
}

static unsigned frame_number(Data *data, const Frame *frame)
{
    unsigned number;
    if (!numbering_add(data->frames.numbers, frame, &number))
        return number;
    bool has_line = frame->file && !frame_is_runtime(frame);
    g_autofree char *place =
        has_line ? fit_source_place(frame->file, frame->line, WIDEST_PLACE) : NULL;
    g_autofree char *source = has_line && frame->source ? printable(frame->source) : NULL;
    const char *mark = frame->inlined                                        ? "inlined"
                       : unwind_method_is_guess(frame->location->unwound_by) ? "guessed"
                                                                             : NULL;
    json_array_append_new(data->frames.list, json_pack("{s:i, s:s*, s:i, s:s*, s:s*}", "fn",
                                                       function_number(data, frame), "place", place,
                                                       "line", has_line ? (int)frame->line : 0,
                                                       "source", source, "mark", mark));
    return number;
}

/* A node is its frame and its caller's node, or -1. Callers are numbered first. */
static int node_number(Data *data, const Trail *trail)
{
    g_autoptr(GPtrArray) fresh = g_ptr_array_new();
    for (; trail->frame && !g_hash_table_contains(data->nodes.numbers, trail);
         trail = trail->caller)
        g_ptr_array_add(fresh, (void *)trail);
    int caller =
        trail->frame ? GPOINTER_TO_INT(g_hash_table_lookup(data->nodes.numbers, trail)) : -1;
    for (unsigned i = fresh->len, number; i > 0; i--, caller = (int)number) {
        trail = fresh->pdata[i - 1];
        numbering_add(data->nodes.numbers, trail, &number);
        json_array_append_new(data->nodes.list, json_integer(frame_number(data, trail->frame)));
        json_array_append_new(data->nodes.list, json_integer(caller));
    }
    return caller;
}

static const char *class_of(const Sample *sample)
{
    if (sample->collection || (sample->wait && sample->wait->kind == WAIT_COLLECTOR))
        return "collection";
    if (sample->state == THREAD_RUNNING)
        return "running";
    if (sample->wait && wait_kind_is_lock(sample->wait->kind))
        return "lock";
    if (sample->wait && sample->wait->kind == WAIT_SLEEP)
        return "sleep";
    return sample_awaits_work(sample) ? "idle" : "blocked";
}

static unsigned sample_number(Data *data, const Sample *sample, pid_t pid)
{
    unsigned number;
    if (!numbering_add(data->samples.numbers, sample, &number))
        return number;
    g_autofree char *situation = situation_phrase(sample, pid);
    json_t *holders = sample->wait && sample->wait->holder_count ? json_array() : NULL;
    for (unsigned i = 0; holders && i < sample->wait->holder_count; i++)
        json_array_append_new(holders, json_integer(sample->wait->holders[i].tid));
    json_array_append_new(data->samples.list,
                          json_pack("{s:i, s:s, s:b, s:s, s:o*, s:s*}", "node",
                                    node_number(data, trails_get(data->trails, sample)), "state",
                                    class_of(sample), "runs", sample->state == THREAD_RUNNING,
                                    "activity", situation, "holders", holders, "cut",
                                    stack_end_reason(sample->stack_end)));
    return number;
}

static void add_threads(json_t *list, Data *data, const Report *report, const GPtrArray *threads)
{
    for (unsigned t = 0; t < threads->len; t++) {
        const Thread *thread = threads->pdata[t];
        g_autoptr(Evidence) life = report_thread_evidence(report, thread);
        json_t *spans = json_array();
        for (unsigned i = 0; i < life->sightings->len; i++) {
            const Span *span = &evidence_at(life, i)->span;
            json_array_append_new(spans, json_integer(span->first));
            json_array_append_new(spans, json_integer(span->count));
            json_array_append_new(spans,
                                  json_integer(sample_number(data, span->sample, thread->pid)));
        }
        g_autofree char *name =
            printable(evidence_at(life, life->sightings->len - 1)->span.sample->thread_name);
        json_array_append_new(list,
                              json_pack("{s:i, s:s, s:b, s:o}", "tid", thread->tid, "name", name,
                                        "idle", threads == report->idle, "spans", spans));
    }
}

static json_t *findings_json(const Report *report)
{
    json_t *list = json_array();
    g_autoptr(GPtrArray) findings = report_findings(report);
    for (unsigned i = 0; i < findings->len; i++) {
        const Finding *finding = findings->pdata[i];
        const GArray *seen = finding->snapshots;
        json_array_append_new(
            list, json_pack("{s:s, s:s, s:s, s:i, s:i}", "kind", finding->kind, "title",
                            finding->title, "text", finding->text, "count", seen->len, "example",
                            seen->len ? g_array_index(seen, int, seen->len / 2) : -1));
    }
    return list;
}

/* They are of the whole run, so they cannot be in a table that follows the chosen time. */
static void add_call_counts(json_t *notes, const Profile *profile)
{
    g_autoptr(GArray) costs = profile_call_costs(profile);
    for (unsigned i = 0; i < costs->len; i++) {
        const CallCost *cost = &g_array_index(costs, CallCost, i);
        g_autofree char *count = call_count_text(cost);
        g_autofree char *time = call_time_text(cost);
        json_array_append_new(notes, json_sprintf("Calls of %s: %s. Time per call: %s",
                                                  cost->entry->function->name, count, time));
    }
}

static json_t *notes_json(const Report *report)
{
    json_t *notes = json_array();
    g_autoptr(GPtrArray) caveats = report_caveats(report);
    for (unsigned i = 0; i < caveats->len; i++)
        json_array_append_new(notes, json_string(caveats->pdata[i]));
    add_call_counts(notes, report->profile);
    return notes;
}

/* What is unusual about a snapshot; NULL if nothing is. */
static const char *mark_of(const Report *report, unsigned index)
{
    if (report_collection_at(report, index))
        return "during a garbage collection";
    return profile_snapshot(report->profile, index)->torn ? "not proved to be one instant" : NULL;
}

static json_t *snapshots_json(const Report *report)
{
    json_t *times = json_array(), *weights = json_array(), *marks = json_object();
    for (unsigned i = 0; i < report->profile->snapshots->len; i++) {
        const Snapshot *snapshot = profile_snapshot(report->profile, i);
        json_array_append_new(times, json_integer(snapshot->time_ns / NS_PER_US));
        json_array_append_new(weights, json_integer(snapshot->weight_ns));
        const char *mark = mark_of(report, i);
        if (!mark)
            continue;
        g_autofree char *key = g_strdup_printf("%u", i);
        json_object_set_new(marks, key, json_string(mark));
    }
    return json_pack("{s:o, s:o, s:o}", "times", times, "weights", weights, "marks", marks);
}

/* The threads, and the tables that their spans refer to. */
static json_t *threads_json(const Report *report)
{
    g_autoptr(Trails) trails = trails_new();
    Data data = {.trails = trails};
    Table *tables[] = {&data.functions, &data.frames, &data.nodes, &data.samples};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        *tables[i] = (Table){numbering_new(), json_array()};
    json_t *threads = json_array();
    add_threads(threads, &data, report, report->active);
    add_threads(threads, &data, report, report->idle);
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        g_hash_table_unref(tables[i]->numbers);
    return json_pack("{s:o, s:o, s:o, s:o, s:o}",      //
                     "functions", data.functions.list, //
                     "frames", data.frames.list,       //
                     "nodes", data.nodes.list,         //
                     "samples", data.samples.list,     //
                     "threads", threads);
}

static json_t *data_json(const Report *report)
{
    const Profile *profile = report->profile;
    g_autofree char *headline = report_headline(report);
    json_t *data = json_pack("{s:s?, s:s, s:s, s:b, s:o, s:o}",          //
                             "program", profile->program,                //
                             "headline", headline,                       //
                             "unit", weight_units.names[profile->unit],  //
                             "hasThreads", profile_has_moments(profile), //
                             "findings", findings_json(report),          //
                             "notes", notes_json(report));
    json_object_update_new(data, threads_json(report));
    json_object_update_new(data, snapshots_json(report));
    return data;
}

/* Only "<" can end a script element, and in JSON it can only be inside a string. */
static int write_escaped(const char *text, size_t size, void *file)
{
    for (size_t i = 0; i < size; i++)
        if (text[i] == '<')
            fputs("\\u003c", file);
        else
            fputc(text[i], file);
    return 0;
}

static void write_html(const Report *report, Style style G_GNUC_UNUSED, FILE *file)
{
    g_auto(GStrv) parts = g_strsplit(page_markup, "<!-- embedded -->", 3);
    fprintf(file, "%s<style>\n%s</style>%s<script id=\"data\" type=\"application/json\">", parts[0],
            page_style, parts[1]);
    json_t *data = data_json(report);
    json_dump_callback(data, write_escaped, file, JSON_COMPACT | JSON_ENSURE_ASCII);
    json_decref(data);
    fprintf(file, "</script>\n<script>\n%s</script>%s", page_script, parts[2]);
}

const Format html_format = {"html", {".html", ".htm"}, .write = write_html};
