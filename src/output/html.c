/*
 * The HTML report, a single page that works offline. Its markup, style and scripts are embedded
 * from html/, and this file adds the data.
 */
#include <jansson.h>

#include "analysis/calls.h"
#include "analysis/coroutine_groups.h"
#include "analysis/descriptions.h"
#include "analysis/headline.h"
#include "analysis/text.h"
#include "analysis/vitals_line.h"
#include "findings/findings.h"
#include "output/format.h"
#include "output/html_tables.h"
#include "output/html_timeline.h"
#include "output/json_values.h"

#define FILE_TEXT(name) ".incbin \"src/output/html/" name "\"\n"
#define EMBED(symbol, files)                                                                       \
    __asm__(".pushsection .rodata\n" #symbol ":\n" files ".byte 0\n.popsection");                  \
    extern const char(symbol)[]

EMBED(page_markup, FILE_TEXT("page.html"));
EMBED(page_style, FILE_TEXT("page.css"));
EMBED(page_script, FILE_TEXT("model.js") FILE_TEXT("view.js") FILE_TEXT("dom.js")
                       FILE_TEXT("findings.js") FILE_TEXT("lanes.js") FILE_TEXT("timeline.js")
                           FILE_TEXT("waits.js") FILE_TEXT("snapshot.js") FILE_TEXT("flame.js")
                               FILE_TEXT("summary.js") FILE_TEXT("main.js"));

enum {
    MAX_EXAMPLES = 64,
    MAX_TITLE_WIDTH = 200,
    MAX_COROUTINE_GROUPS = 2000, /* for each process */
};

static void append_numbers(json_t *list, json_t *numbers)
{
    json_array_extend(list, numbers);
    json_decref(numbers);
}

/* Triples: the first snapshot, how many, and the sample. */
static json_t *spans_json(PageTables *tables, const SpanSet *set)
{
    json_t *list = json_array();
    for (unsigned i = 0; i < set->items->len; i++) {
        const ThreadSpan *item = span_set_at(set, i);
        if (!item->is_extra)
            append_numbers(
                list, json_pack("[i, i, i]", item->span.first, item->span.count,
                                page_sample_number(tables, item->span.sample, item->thread->pid)));
    }
    return list;
}

/* The same with a weight as a fourth, for the extra items too. NULL if that would add nothing. */
static json_t *times_json(PageTables *tables, const SpanSet *set)
{
    json_t *list = json_array();
    bool is_weighted = false;
    for (unsigned i = 0; i < set->items->len; i++) {
        const ThreadSpan *item = span_set_at(set, i);
        is_weighted |=
            item->is_extra || item->amount.weight != profile_span_weight(set->profile, &item->span);
        append_numbers(list,
                       json_pack("[i, i, i, I]", item->span.first, item->span.count,
                                 page_sample_number(tables, item->span.sample, item->thread->pid),
                                 (json_int_t)item->amount.weight));
    }
    if (!is_weighted)
        g_clear_pointer(&list, json_decref);
    return list;
}

/* The program, and the part of its command line that tells it from others of that name. */
static json_t *title_json(const Sample *sample)
{
    g_autofree char *title = describe_with_command(sample->program ? sample->program : "",
                                                   sample->command, MAX_TITLE_WIDTH);
    g_autofree char *safe = printable(title);
    return json_string(safe);
}

static void add_threads(json_t *list, PageTables *tables, const Report *report,
                        const GPtrArray *threads)
{
    for (unsigned t = 0; t < threads->len; t++) {
        const Thread *thread = threads->pdata[t];
        g_autoptr(SpanSet) spans = report_thread_spans(report, thread);
        const Sample *last = span_set_at(spans, spans->items->len - 1)->span.sample;
        g_autofree char *name = printable(last->thread_name);
        json_t *entry =
            json_pack("{s:i, s:i, s:s, s:o*, s:b, s:o}", "pid", thread->pid, "tid", thread->tid,
                      "name", name, "title", thread_is_main(thread) ? title_json(last) : NULL,
                      "idle", threads == report->idle, "spans", spans_json(tables, spans));
        json_object_update_new(entry, json_pack("{s:o*}", "times", times_json(tables, spans)));
        json_array_append_new(list, entry);
    }
}

/* Returns how many groups were left out. */
static unsigned add_coroutines(json_t *list, PageTables *tables, const Report *report,
                               const Coroutines *coroutines)
{
    g_autoptr(GArray) groups =
        coroutines_group(coroutines, report->attribution, report->options.all_threads);
    for (unsigned i = 0;
         coroutines->is_present && i < MIN(groups->len, (unsigned)MAX_COROUTINE_GROUPS); i++) {
        const CoroutineGroup *group = &g_array_index(groups, CoroutineGroup, i);
        g_autofree char *name = describe_coroutine_group(group),
                        *activity = describe_coroutine_activity(group),
                        *age = describe_coroutine_age(group);
        g_autofree char *creator =
            group->first->creator ? describe_site((Site){.frame = coroutine_creator(group->first)})
                                  : NULL;
        g_autofree char *pid = report->process_count > 1
                                   ? g_strdup_printf(" of %d", coroutines->log->pid)
                                   : g_strdup("");
        json_array_append_new(
            list,
            json_pack("{s:s+, s:s, s:s*, s:s*, s:i}", "name", name, pid, "activity", activity,
                      "age", age, "creator", creator, "sample",
                      page_sample_number(tables, group->first->sample, coroutines->log->pid)));
    }
    return coroutines->is_present ? groups->len - MIN(groups->len, (unsigned)MAX_COROUTINE_GROUPS)
                                  : 0;
}

/* Some of the snapshots, evenly spread, beginning with the one in the middle. */
static json_t *examples_json(const GArray *snapshots)
{
    json_t *list = json_array();
    uint64_t count = MIN(snapshots->len, (unsigned)MAX_EXAMPLES);
    for (uint64_t i = 0; i < count; i++) {
        uint64_t index = (snapshots->len / 2 + i * snapshots->len / count) % snapshots->len;
        json_array_append_new(list, json_integer(g_array_index(snapshots, unsigned, index)));
    }
    return list;
}

static bool has_idle_thread(const Report *report, const Finding *finding)
{
    for (unsigned i = 0; i < finding->tids->len; i++) {
        const Thread *thread =
            report_find_thread(report, 0, g_array_index(finding->tids, pid_t, i));
        if (thread && !report_is_busy(report, thread))
            return true;
    }
    return false;
}

/* The first snapshot of its stall, and the one after the last; NULL if it has no stall. */
static json_t *stall_json(const Profile *profile, const Finding *finding)
{
    if (finding->duration_ns <= 0 || profile->snapshots->len == 0)
        return NULL;
    return json_pack("[i, i]", profile_snapshots_before(profile, finding->start_ns),
                     profile_snapshot_at(profile, finding->start_ns + finding->duration_ns) + 1);
}

/* NULL unless the finding is a deadlock. */
static json_t *deadlocked_json(const Finding *finding)
{
    json_t *list = g_str_equal(finding->kind, "deadlock") ? json_array() : NULL;
    for (unsigned i = 0; list && i < finding->tids->len; i++)
        json_array_append_new(list, json_integer(g_array_index(finding->tids, pid_t, i)));
    return list;
}

static json_t *findings_json(PageTables *tables, const Report *report)
{
    json_t *list = json_array();
    g_autoptr(GPtrArray) findings = report_findings(report);
    for (unsigned i = 0; i < findings->len; i++) {
        const Finding *finding = findings->pdata[i];
        json_t *function =
            finding->site ? json_integer(page_function_number(tables, finding->site)) : NULL;
        json_array_append_new(list,
                              json_pack("{s:s, s:s, s:s, s:i, s:o, s:b, s:b, s:o*, s:o*, s:o*}", //
                                        "kind", finding->kind,                                   //
                                        "title", finding->title,                                 //
                                        "text", finding->text,                                   //
                                        "count", finding->snapshots->len,                        //
                                        "examples", examples_json(finding->snapshots),           //
                                        "hasIdleThread", has_idle_thread(report, finding),       //
                                        "isOfGoroutines", finding->coroutines != NULL,           //
                                        "fn", function,                                          //
                                        "deadlocked", deadlocked_json(finding),                  //
                                        "stall", stall_json(report->profile, finding)));
    }
    return list;
}

/*
 * Call counts cover the whole run, so they go in the notes: the page's tables follow the
 * selected time window.
 */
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

/* The threads, goroutines and findings, and the tables that they refer to. */
static json_t *threads_json(const Report *report)
{
    PageTables *tables = page_tables_new();
    json_t *threads = json_array(), *coroutines = json_array();
    add_threads(threads, tables, report, report->active);
    add_threads(threads, tables, report, report->idle);
    unsigned left = 0;
    for (unsigned i = 0; i < report->coroutines->len; i++)
        left += add_coroutines(coroutines, tables, report, report->coroutines->pdata[i]);
    json_t *data = json_pack("{s:o, s:o, s:i, s:o}",      //
                             "threads", threads,          //
                             "coroutines", coroutines,    //
                             "coroutineGroupsLeft", left, //
                             "findings", findings_json(tables, report));
    json_object_update_new(data, page_tables_finish(tables));
    return data;
}

static json_t *data_json(const Report *report)
{
    const Profile *profile = report->profile;
    g_autofree char *headline = report_headline(report);
    g_autofree char *vitals = profile_vitals_line(profile);
    json_t *notes = notes_json(report);
    add_call_counts(notes, profile);
    json_t *data = json_pack("{s:s?, s:s, s:s?, s:s, s:b, s:b, s:b, s:o}", //
                             "program", profile->program,                  //
                             "headline", headline,                         //
                             "vitals", vitals,                             //
                             "unit", weight_units.names[profile->unit],    //
                             "hasThreads", profile_has_timeline(profile),  //
                             "showsKernel", report->options.with_kernel,   //
                             "hasProcesses", report->process_count > 1,    //
                             "notes", notes);
    json_object_set_new(data, "totalUnknown", json_boolean(profile->total_unknown));
    json_object_update_new(data, threads_json(report));
    json_object_update_new(data, page_timeline_json(report));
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
