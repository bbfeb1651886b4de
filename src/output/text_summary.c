#include "output/text_summary.h"

#include <inttypes.h>

#include "analysis/calls.h"
#include "analysis/essential.h"
#include "analysis/summary.h"
#include "analysis/views.h"
#include "analysis/words.h"

enum {
    MOST_ROWS = 20,
    MOST_RUNNING_ROWS = 8,
    MOST_VIEW_ROWS = 30,
    DEEPEST_INDENT = 10,
    WIDEST_ORIGIN = 20,
    GAP = 2,
    CALLS_WIDTH = 12,
    PER_CALL_WIDTH = 10,
    /* With less running than this, waits would crowd it out of one table. */
    RUNNING_APART_PERCENT = 60,
    LEAST_RUNNING_SAMPLES = 3,
};

typedef struct {
    Page *page;
    const Summary *summary;
    bool in_samples;   /* one snapshot says nothing about time */
    bool running_only; /* or no states are known */
    bool keeps_places; /* at the cost of long names */
    bool in_bytes;
    const GArray *calls; /* CallCost; NULL for a table that has no columns for them */
} Table;

static void print_percent(Page *page, Ink ink, int width, Amount part, Amount whole)
{
    double percent = 100 * amount_share(part, whole);
    /* Rounding must not turn "some" into "none" or "all". */
    if (part.ns > 0 && percent <= 0.5)
        page_print(page, ink, "%*s", width, "<1");
    else if (part.ns < whole.ns && percent >= 99.5)
        page_print(page, ink, "%*s", width, ">99");
    else
        page_print(page, part.ns ? ink : INK_FAINT, "%*.0f", width, percent);
}

static void print_amount(const Table *table, int width, int percent_width, Amount amount)
{
    double value = table->in_samples ? (double)amount.samples : (double)amount.ns / NS_PER_MS;
    page_print(table->page, amount.ns ? INK_PLAIN : INK_FAINT, "%*.0f", width, value);
    print_percent(table->page, INK_PLAIN, percent_width, amount, table->summary->all);
}

static void print_bytes(const Table *table, Amount amount)
{
    Ink ink = amount.samples ? INK_PLAIN : INK_FAINT;
    g_autofree char *bytes = amount.ns ? bytes_text(amount.ns) : g_strdup("0");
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
        return fit_text(name, WIDEST_ORIGIN);
    }
    const char *module = function_module_name(cost->function);
    return fit_text(module && cost->function->has_symbol ? module : "", WIDEST_ORIGIN);
}

static void print_figures(const Table *table, const ViewRow *row)
{
    if (table->in_bytes) {
        print_bytes(table, row->total);
        print_bytes(table, row->self);
        return;
    }
    print_amount(table, 11, 8, row->total);
    print_amount(table, 10, 7, row->self);
    if (!table->running_only)
        print_percent(table->page, INK_RUNNING, 10, row->running, row->total);
}

static void print_label(const Table *table, const ViewRow *row)
{
    Page *page = table->page;
    page_tab(page, page->column + GAP + 2 * MIN(row->depth, (unsigned)DEEPEST_INDENT));
    if (row->depth > DEEPEST_INDENT)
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
                   .self = cost->self,
                   .running = cost->running};
    print_figures(table, &row);
    if (table->calls)
        print_calls(table->page, call_cost_of(table->calls, cost->function));
    print_label(table, &row);
}

static void print_headings(const Table *table, const char *subject)
{
    Page *page = table->page;
    if (table->in_bytes)
        page_print(page, INK_FAINT, "%10s%5s%13s%10s%5s%13s", "Total", "%", "Count", "Self", "%",
                   "Count");
    else
        page_print(page, INK_FAINT, "%11s%8s%10s%7s%s", table->in_samples ? "Total" : "Total(ms)",
                   "Total%", table->in_samples ? "Self" : "Self(ms)", "Self%",
                   table->running_only ? "" : "  Running%");
    if (table->calls)
        page_print(page, INK_FAINT, "%*s%*s", CALLS_WIDTH, "Calls", PER_CALL_WIDTH, "Per call");
    page_print(page, INK_FAINT, "  %s", subject);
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
        view->is_complete ? MIN(view->rows->len, (unsigned)MOST_VIEW_ROWS) : view->rows->len;
    for (unsigned i = 0; i < count; i++) {
        print_figures(table, view->rows->pdata[i]);
        print_label(table, view->rows->pdata[i]);
    }
    if (count < view->rows->len) {
        page_print(page, INK_FAINT, "  and %u more (-f json lists them all)",
                   view->rows->len - count);
        page_end_line(page);
    }
}

/* A counted function has a row however little time it took. Returns how many were in samples. */
static unsigned print_other_counted(const Table *table, GPtrArray *printed)
{
    unsigned seen = 0;
    for (unsigned i = 0; table->calls && i < table->calls->len; i++) {
        const Frame *entry = g_array_index(table->calls, CallCost, i).entry;
        const FunctionCost *cost = summary_find(table->summary, entry->function);
        if (cost && g_ptr_array_find(printed, cost, NULL))
            continue;
        print_cost(table,
                   cost ? cost : &(FunctionCost){.function = entry->function, .example = entry});
        seen += cost != NULL;
    }
    return seen;
}

static void print_table(const Table *table, unsigned most_rows)
{
    Page *page = table->page;
    print_headings(table, "Function");
    g_autoptr(GPtrArray) rows = summary_pick_rows(table->summary, most_rows);
    for (unsigned i = 0; i < rows->len; i++)
        print_cost(table, rows->pdata[i]);
    unsigned left = table->summary->functions->len - rows->len - print_other_counted(table, rows);
    if (left && most_rows == MOST_ROWS) {
        page_print(page, INK_FAINT, "  and %u more function%s (-f json lists them all)", left,
                   plural(left));
        page_end_line(page);
    }
}

static void print_running_apart(Table table, const Report *report)
{
    g_autoptr(Summary) running =
        summary_new(report->tallies, SUMMARY_ESSENTIAL_FRAMES | SUMMARY_RUNNING_ONLY);
    table.summary = running;
    table.running_only = true;
    table.calls = NULL;
    page_end_line(table.page);
    page_print(table.page, INK_HEADING, "Running time alone");
    page_print(table.page, INK_PLAIN, ": %" PRIu64 " samples", running->all.samples);
    page_end_line(table.page);
    print_table(&table, MOST_RUNNING_ROWS);
}

static void print_functions(const Table *table, const Report *report)
{
    const Summary *summary = table->summary;
    print_table(table, MOST_ROWS);
    if (summary->running.samples >= LEAST_RUNNING_SAMPLES &&
        summary->functions->len > MOST_RUNNING_ROWS &&
        100 * amount_share(summary->running, summary->all) < RUNNING_APART_PERCENT)
        print_running_apart(*table, report);
}

static void print_states(Page *page, const Report *report, const Summary *summary)
{
    Amount all = summary->all, running = summary->running;
    page_print(page, INK_PLAIN, " of %u thread%s, ", report->active->len,
               plural(report->active->len));
    print_percent(page, INK_RUNNING, 0, running, all);
    page_print(page, INK_RUNNING, "%% running");
    page_print(page, INK_PLAIN, " and ");
    print_percent(page, INK_WAITING, 0, (Amount){.ns = all.ns - running.ns}, all);
    page_print(page, INK_WAITING, "%% waiting");
}

static void print_title(Page *page, const Report *report, const Summary *summary)
{
    const Profile *profile = report->profile;
    page_end_line(page);
    if (profile->unit == UNIT_BYTES) {
        page_print(page, INK_HEADING, "Allocations by function");
        page_print(page, INK_PLAIN, "%s", profile_is_estimated(profile) ? ", estimated" : "");
    } else {
        page_print(page, INK_HEADING, "Call summary");
        page_print(page, INK_PLAIN, ": %" PRIu64 " sample%s", summary->all.samples,
                   plural(summary->all.samples));
    }
    if (profile_has_moments(profile) && summary->all.samples > 0)
        print_states(page, report, summary);
    page_end_line(page);
}

void print_summary(Page *page, const Report *report)
{
    const Profile *profile = report->profile;
    g_autoptr(Summary) summary = summary_new(report->tallies, SUMMARY_ESSENTIAL_FRAMES);
    g_autoptr(GArray) calls = profile_call_costs(profile);
    print_title(page, report, summary);
    Table table = {
        .page = page,
        .summary = summary,
        .in_samples = profile->snapshots->len == 1 || profile->unit == UNIT_SAMPLES,
        .running_only = !profile_has_moments(profile),
        .in_bytes = profile->unit == UNIT_BYTES,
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
