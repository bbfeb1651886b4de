#include "output/text_summary.h"

#include <inttypes.h>

#include "analysis/calls.h"
#include "analysis/frame_filter.h"
#include "analysis/summary.h"
#include "analysis/text.h"
#include "analysis/views.h"

enum {
    MAX_ROWS = 20,
    MAX_RUNNING_ROWS = 8,
    MAX_VIEW_ROWS = 30,
    MAX_INDENT_DEPTH = 10,
    MAX_ORIGIN_WIDTH = 20,
    MIN_PLACE_WIDTH = 8,
    GAP = 2,
    CALLS_WIDTH = 12,
    PER_CALL_WIDTH = 10,
    /* Below this share of running time, waits would crowd it out, so it gets a second table. */
    RUNNING_TABLE_PERCENT = 60,
    MIN_RUNNING_SAMPLES = 3,
};

#define MIN_QUEUED_SHARE_FOR_COLUMN 0.02

typedef struct {
    Page *page;
    const Summary *summary;
    bool in_samples;           /* counts in place of times, as when there is only one snapshot */
    bool omits_running_column; /* all the samples are running, or their states are unknown */
    bool has_queued_column;
    bool keeps_places; /* long names are cut to leave room for the place */
    bool in_bytes;
    bool in_shares;      /* percentages alone, since the total or its unit is unknown */
    const GArray *calls; /* CallCost; NULL for a table without the call columns */
} Table;

static void print_percent(Page *page, Ink ink, int width, Amount part, Amount whole)
{
    double percent = 100 * amount_share(part, whole);
    /* Rounding must not turn "some" into "none" or "all". */
    if (part.weight > 0 && percent <= 0.5)
        page_print(page, ink, "%*s", width, "<1");
    else if (part.weight < whole.weight && percent >= 99.5)
        page_print(page, ink, "%*s", width, ">99");
    else
        page_print(page, part.weight ? ink : INK_FAINT, "%*.0f", width, percent);
}

static void print_amount(const Table *table, int width, int percent_width, Amount amount)
{
    double value = table->in_samples ? (double)amount.samples : (double)amount.weight / NS_PER_MS;
    page_print(table->page, amount.weight ? INK_PLAIN : INK_FAINT, "%*.0f", width, value);
    print_percent(table->page, INK_PLAIN, percent_width, amount, table->summary->all);
}

static void print_bytes(const Table *table, Amount amount)
{
    Ink ink = amount.samples ? INK_PLAIN : INK_FAINT;
    g_autofree char *bytes = amount.weight ? bytes_text(amount.weight) : g_strdup("0");
    g_autofree char *count = count_text(amount.samples);
    page_print(table->page, ink, "%10s", bytes);
    print_percent(table->page, INK_PLAIN, 5, amount, table->summary->all);
    page_print(table->page, ink, " %12s", count);
}

static void print_calls(Page *page, const CallCost *calls)
{
    g_autofree char *count = calls ? call_count_text(calls) : g_strdup("");
    g_autofree char *time = calls ? call_time_text(calls) : g_strdup("");
    page_print(page, INK_HEADING, "%*s%s", MAX(CALLS_WIDTH - (int)display_width(count), 1), "",
               count);
    page_print(page, INK_PLAIN, "%*s%s", MAX(PER_CALL_WIDTH - (int)display_width(time), 1), "",
               time);
}

static char *origin_of(const FunctionCost *cost)
{
    const Frame *frame = cost->example;
    if (frame->file && (!frame_is_runtime(frame) || g_path_is_absolute(frame->file))) {
        g_autofree char *name = g_path_get_basename(frame->file);
        return fit_text(name, MAX_ORIGIN_WIDTH);
    }
    const char *module = function_module_name(cost->function);
    return fit_text(module && cost->function->has_symbol ? module : "", MAX_ORIGIN_WIDTH);
}

static void print_figures(const Table *table, const ViewRow *row)
{
    if (table->in_shares) {
        print_percent(table->page, INK_PLAIN, 10, row->total, table->summary->all);
        print_percent(table->page, INK_PLAIN, 10, row->self, table->summary->all);
        return;
    }
    if (table->in_bytes) {
        print_bytes(table, row->total);
        print_bytes(table, row->self);
        return;
    }
    print_amount(table, 11, 8, row->total);
    print_amount(table, 10, 7, row->self);
    if (!table->omits_running_column)
        print_percent(table->page, INK_RUNNING, 10, (Amount){.weight = row->total.on_cpu},
                      row->total);
    if (table->has_queued_column)
        print_percent(table->page, INK_WAITING, 9, (Amount){.weight = row->total.queued},
                      row->total);
}

static void print_label(const Table *table, const ViewRow *row)
{
    Page *page = table->page;
    page_tab(page, page->column + GAP + 2 * MIN(row->depth, (unsigned)MAX_INDENT_DEPTH));
    if (row->depth > MAX_INDENT_DEPTH)
        page_print(page, INK_FAINT, "[%u] ", row->depth);
    g_autofree char *place = printable(row->place ? row->place : "");
    unsigned kept = table->keeps_places ? MIN(display_width(place) + GAP, page_room(page) / 2) : 0;
    g_autofree char *name = fit_function_name(row->label, page_room(page) - kept);
    page_print(page, INK_PLAIN, "%s", name);
    if (place[0] && page_room(page) > GAP &&
        (kept || display_width(place) + GAP <= page_room(page))) {
        g_autofree char *fitted = fit_text(place, page_room(page) - GAP);
        page_print(page, INK_FAINT, "  %s", fitted);
    }
    page_end_line(page);
}

static void print_cost(const Table *table, const FunctionCost *cost)
{
    g_autofree char *origin = origin_of(cost);
    ViewRow row = {.label = (char *)cost->function->name,
                   .place = origin,
                   .total = cost->total,
                   .self = cost->self};
    print_figures(table, &row);
    if (table->calls)
        print_calls(table->page, call_cost_of(table->calls, cost->function));
    print_label(table, &row);
}

static void print_headings(const Table *table, const char *subject)
{
    Page *page = table->page;
    if (table->in_shares)
        page_print(page, INK_FAINT, "%10s%10s", "Total%", "Self%");
    else if (table->in_bytes)
        page_print(page, INK_FAINT, "%10s%5s%13s%10s%5s%13s", "Total", "%", "Count", "Self", "%",
                   "Count");
    else
        page_print(page, INK_FAINT, "%11s%8s%10s%7s%s", table->in_samples ? "Total" : "Total(ms)",
                   "Total%", table->in_samples ? "Self" : "Self(ms)", "Self%",
                   table->omits_running_column ? "" : "  Running%");
    if (table->has_queued_column)
        page_print(page, INK_FAINT, "  Queued%%");
    if (table->calls)
        page_print(page, INK_FAINT, "%*s%*s", CALLS_WIDTH, "Calls", PER_CALL_WIDTH, "Per call");
    page_print(page, INK_FAINT, "  %s", subject);
    page_end_line(page);
}

static void print_process_label(Page *page, const ViewRow *row)
{
    page_tab(page, page->column + GAP);
    g_autofree char *label = fit_text(row->label, page_room(page));
    page_print(page, INK_PLAIN, "%s", label);
    if (page_room(page) >= GAP + MIN(display_width(row->place), (unsigned)MIN_PLACE_WIDTH)) {
        g_autofree char *place = fit_text(row->place, page_room(page) - GAP);
        page_print(page, INK_FAINT, "  %s", place);
    }
    page_end_line(page);
}

static void print_view(const Table *table, const View *view)
{
    Page *page = table->page;
    page_end_line(page);
    page_paragraph(page, INK_HEADING, 0, view->title);
    if (view->rows->len > 0)
        print_headings(table, view->subject);
    unsigned count =
        view->is_complete ? MIN(view->rows->len, (unsigned)MAX_VIEW_ROWS) : view->rows->len;
    for (unsigned i = 0; i < count; i++) {
        print_figures(table, view->rows->pdata[i]);
        if (view->names_processes)
            print_process_label(page, view->rows->pdata[i]);
        else
            print_label(table, view->rows->pdata[i]);
    }
    if (count < view->rows->len) {
        page_print(page, INK_FAINT, "  and %u more (-f json lists them all)",
                   view->rows->len - count);
        page_end_line(page);
    }
}

/*
 * Prints the counted functions that are not in `printed`, since each gets a row however little time
 * it took. Returns how many of those were in some sample.
 */
static unsigned print_other_counted(const Table *table, GPtrArray *printed)
{
    unsigned sampled = 0;
    for (unsigned i = 0; table->calls && i < table->calls->len; i++) {
        const Frame *entry = g_array_index(table->calls, CallCost, i).entry;
        const FunctionCost *cost = summary_find(table->summary, entry->function);
        if (cost && g_ptr_array_find(printed, cost, NULL))
            continue;
        print_cost(table,
                   cost ? cost : &(FunctionCost){.function = entry->function, .example = entry});
        sampled += cost != NULL;
    }
    return sampled;
}

static void print_table(const Table *table, unsigned max_rows)
{
    Page *page = table->page;
    print_headings(table, "Function");
    g_autoptr(GPtrArray) rows = summary_pick_rows(table->summary, max_rows);
    for (unsigned i = 0; i < rows->len; i++)
        print_cost(table, rows->pdata[i]);
    unsigned left = table->summary->functions->len - rows->len - print_other_counted(table, rows);
    if (left && max_rows == MAX_ROWS) {
        page_print(page, INK_FAINT, "  and %u more function%s (-f json lists them all)", left,
                   plural(left));
        page_end_line(page);
    }
}

static void print_running_table(Table table, const Report *report)
{
    g_autoptr(Summary) running =
        summary_new(report->tallies, report_summary_flags(report) | SUMMARY_RUNNING_ONLY);
    table.summary = running;
    table.omits_running_column = true;
    table.has_queued_column = false;
    table.calls = NULL;
    page_end_line(table.page);
    page_print(table.page, INK_HEADING, "Running time alone");
    page_print(table.page, INK_PLAIN, ": %" PRIu64 " samples", amount_evidence(running->all));
    page_end_line(table.page);
    print_table(&table, MAX_RUNNING_ROWS);
}

static void print_functions(const Table *table, const Report *report)
{
    const Summary *summary = table->summary;
    print_table(table, MAX_ROWS);
    if (amount_evidence(summary->running) >= MIN_RUNNING_SAMPLES && summary->all.on_cpu > 0 &&
        summary->functions->len > MAX_RUNNING_ROWS &&
        100 * amount_on_cpu_share(summary->all) < RUNNING_TABLE_PERCENT)
        print_running_table(*table, report);
}

static void print_states(Page *page, const Report *report, const Summary *summary)
{
    Amount all = summary->all, running = summary->running;
    page_print(page, INK_PLAIN, " of %u thread%s, ", report->active->len,
               plural(report->active->len));
    print_percent(page, INK_RUNNING, 0, (Amount){.weight = all.on_cpu}, all);
    page_print(page, INK_RUNNING, "%% running");
    if (all.queued > 0) {
        page_print(page, INK_PLAIN, ", ");
        print_percent(page, INK_WAITING, 0, (Amount){.weight = all.queued}, all);
        page_print(page, INK_WAITING, "%% queued for a CPU");
    }
    page_print(page, INK_PLAIN, " and ");
    print_percent(page, INK_WAITING, 0, (Amount){.weight = all.weight - running.weight}, all);
    page_print(page, INK_WAITING, "%% waiting");
}

static void print_title(Page *page, const Report *report, const Summary *summary)
{
    const Profile *profile = report->profile;
    page_end_line(page);
    if (profile->unit == UNIT_BYTES) {
        page_print(page, INK_HEADING, "Allocations by function");
        page_print(page, INK_PLAIN, "%s",
                   profile->total_unknown          ? ", as shares of the bytes seen"
                   : profile_is_estimated(profile) ? ", estimated"
                                                   : "");
    } else {
        page_print(page, INK_HEADING, "Call summary");
        if (profile->unit != UNIT_WEIGHT)
            page_print(page, INK_PLAIN, ": %" PRIu64 " sample%s", summary->all.samples,
                       plural(summary->all.samples));
    }
    if (profile_has_timeline(profile) && summary->all.samples > 0)
        print_states(page, report, summary);
    page_end_line(page);
}

void print_summary(Page *page, const Report *report)
{
    const Profile *profile = report->profile;
    g_autoptr(Summary) summary = summary_new(report->tallies, report_summary_flags(report));
    g_autoptr(GArray) calls = profile_call_costs(profile);
    print_title(page, report, summary);
    Table table = {
        .page = page,
        .summary = summary,
        .in_samples = profile->snapshots->len == 1 || profile->unit == UNIT_SAMPLES,
        .omits_running_column = !profile_has_timeline(profile),
        .has_queued_column = amount_queued_share(summary->all) >= MIN_QUEUED_SHARE_FOR_COLUMN,
        .in_bytes = profile->unit == UNIT_BYTES,
        .in_shares = profile->total_unknown || profile->unit == UNIT_WEIGHT,
        .calls = calls->len > 0 ? calls : NULL,
    };
    g_autoptr(GPtrArray) views = report_views(report);
    if (views->len == 0 || report->options.by == BY_FUNCTION || table.calls)
        print_functions(&table, report);
    table.keeps_places = true;
    table.calls = NULL;
    for (unsigned i = 0; i < views->len; i++)
        print_view(&table, views->pdata[i]);
}
