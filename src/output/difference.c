#include "output/difference.h"

#include <inttypes.h>
#include <math.h>

#include "analysis/headline.h"
#include "analysis/text.h"
#include "output/json_stream.h"
#include "output/page.h"

enum {
    MAX_ROWS = 15,
    MAX_INSIGNIFICANT_ROWS = 5,
    GAP = 2,
};

#define MIN_INSIGNIFICANT_CHANGE 0.01

static double scale_of(const Difference *difference)
{
    return difference->is_absolute ? 1.0 / NS_PER_MS : 100;
}

static bool is_heap_snapshot(const Difference *difference)
{
    return difference->after->profile->origin == ORIGIN_HEAP_SNAPSHOT;
}

static bool is_in_bytes(const Difference *difference)
{
    return difference->after->profile->unit == UNIT_BYTES;
}

static void print_side(Page *page, const char *side, const Report *report)
{
    const Profile *profile = report->profile;
    g_autofree char *duration = duration_text(profile->duration_ns);
    page_print(page, INK_HEADING, "%-8s", side);
    g_autofree char *headline = report_headline(report);
    if (profile->unit == UNIT_BYTES || profile->unit == UNIT_WEIGHT)
        page_words(page, INK_PLAIN, page->column, headline);
    else if (profile->origin == ORIGIN_FOLDED)
        page_print(page, INK_PLAIN, "%" PRIu64 " samples", profile_trials(profile));
    else
        page_print(page, INK_PLAIN, "%s, %" PRIu64 " snapshot%s in %s",
                   profile->program ? profile->program : "?", profile_trials(profile),
                   plural(profile_trials(profile)), duration);
    page_end_line(page);
}

static void print_figure(Page *page, Ink ink, const Difference *difference, double value,
                         bool with_sign)
{
    g_autofree char *text =
        difference->is_absolute && is_in_bytes(difference)
            ? bytes_text((int64_t)value)
            : g_strdup_printf("%.*f", !difference->is_absolute, value * scale_of(difference));
    g_autofree char *signed_text = g_strconcat(with_sign && text[0] != '-' ? "+" : "", text, NULL);
    page_print(page, ink, "%11s", signed_text);
}

typedef enum {
    INSIGNIFICANT,
    GREW,
    SHRANK,
} Trend;

static Trend trend_of(const Change *change)
{
    if (!change_is_significant(change))
        return INSIGNIFICANT;
    return change->after > change->before ? GREW : SHRANK;
}

static void print_change(Page *page, const Difference *difference, const Change *change)
{
    static const Ink inks[] = {
        [INSIGNIFICANT] = INK_FAINT, [GREW] = INK_WARNING, [SHRANK] = INK_RUNNING};
    print_figure(page, INK_PLAIN, difference, change->before, false);
    print_figure(page, INK_PLAIN, difference, change->after, false);
    print_figure(page, inks[trend_of(change)], difference, change->after - change->before, true);
    if (is_heap_snapshot(difference)) {
        page_print(page, INK_PLAIN, "%+11" PRId64, change->count_change);
    } else {
        if (difference_lacks_margins(difference))
            page_print(page, INK_FAINT, "%11s", "?");
        else
            print_figure(page, INK_FAINT, difference, change->margin, false);
        print_figure(page, INK_PLAIN, difference, change->self_change, true);
    }
    page_tab(page, page->column + GAP);
    g_autofree char *name = fit_function_name(change->name, page_room(page));
    page_print(page, INK_PLAIN, "%s", name);
    page_end_line(page);
}

/* Prints the changes that have `trend`, and returns how many there are. */
static unsigned print_changes(Page *page, const Difference *difference, const char *title,
                              Trend trend)
{
    unsigned count = 0, max_rows = trend == INSIGNIFICANT && !difference_lacks_margins(difference)
                                       ? MAX_INSIGNIFICANT_ROWS
                                       : MAX_ROWS;
    for (unsigned i = 0; i < difference->changes->len; i++) {
        const Change *change = &g_array_index(difference->changes, Change, i);
        bool is_slight = fabs(change->after - change->before) <
                         MIN_INSIGNIFICANT_CHANGE * difference->whole_before;
        if (trend_of(change) != trend || (trend == INSIGNIFICANT && is_slight))
            continue;
        if (count == 0) {
            page_end_line(page);
            page_paragraph(page, INK_HEADING, 0, title);
            page_print(page, INK_FAINT, "     Before      After     Change%s",
                       is_heap_snapshot(difference) ? "    Objects  Type"
                                                    : "     Margin    Of self  Function");
            page_end_line(page);
        }
        if (count++ < max_rows)
            print_change(page, difference, change);
    }
    if (count > max_rows) {
        page_print(page, INK_FAINT, "  and %u more (-f json lists them all)", count - max_rows);
        page_end_line(page);
    }
    return count;
}

static const char *legend_of(const Difference *difference)
{
    if (difference_lacks_margins(difference))
        return "These are percentages of the weight in each function and all that it calls.";
    if (is_in_bytes(difference))
        return difference->is_absolute ? "Both are whole runs, so these are bytes allocated by "
                                         "each function and all that it calls."
                                       : "These are percentages of the bytes allocated, by each "
                                         "function and all that it calls.";
    return difference->is_absolute ? "Both are whole runs, so these are milliseconds in each "
                                     "function and all that it calls."
                                   : "These are percentages of the time in each function and all "
                                     "that it calls. Threads add up.";
}

void write_text_difference(const Difference *difference, Style style, FILE *file)
{
    Page page = {.file = file, .style = style};
    print_side(&page, "Before:", difference->before);
    print_side(&page, "After:", difference->after);
    if (!is_heap_snapshot(difference))
        page_paragraph(&page, INK_FAINT, 0, legend_of(difference));
    if (difference_lacks_margins(difference)) {
        print_changes(&page, difference, "Changes of unknown significance", INSIGNIFICANT);
        page_end_line(&page);
        page_paragraph(
            &page, INK_HEADING, 0,
            "Cannot tell change from sampling error without the number of samples. Fold the stacks "
            "with a count of 1 for each sample, as `perf script report stackcollapse` does.");
        return;
    }
    print_changes(&page, difference, "Within sampling error, so perhaps no change at all",
                  INSIGNIFICANT);
    unsigned shrunk = print_changes(&page, difference, "Shrank", SHRANK);
    if (print_changes(&page, difference, "Grew", GREW) + shrunk > 0)
        return;
    page_end_line(&page);
    page_paragraph(
        &page, INK_HEADING, 0,
        is_heap_snapshot(difference)
            ? "Nothing changed."
            : "Nothing changed by more than sampling error. Longer recordings can show less.");
}

static json_t *heap_snapshot_changes_json(const Difference *difference)
{
    json_t *types = json_array();
    for (unsigned i = 0; i < difference->changes->len; i++) {
        const Change *change = &g_array_index(difference->changes, Change, i);
        json_array_append_new(types,
                              json_pack("{s:s, s:I, s:I, s:I, s:I}",                            //
                                        "type", change->name,                                   //
                                        "before", (json_int_t)change->before,                   //
                                        "after", (json_int_t)change->after,                     //
                                        "change", (json_int_t)(change->after - change->before), //
                                        "count_change", (json_int_t)change->count_change));
    }
    return types;
}

static json_t *changes_json(const Difference *difference)
{
    json_t *functions = json_array();
    for (unsigned i = 0; i < difference->changes->len; i++) {
        const Change *change = &g_array_index(difference->changes, Change, i);
        json_array_append_new(functions, json_pack("{s:s, s:f, s:f, s:f, s:f, s:f, s:b}",    //
                                                   "function", change->name,                 //
                                                   "before", change->before,                 //
                                                   "after", change->after,                   //
                                                   "change", change->after - change->before, //
                                                   "self_change", change->self_change,       //
                                                   "margin", change->margin,                 //
                                                   "significant", change_is_significant(change)));
    }
    return functions;
}

void write_json_difference(const Difference *difference, Style style G_GNUC_UNUSED, FILE *file)
{
    const char *unit =
        difference->is_absolute ? weight_units.names[difference->after->profile->unit] : "share";
    json_write_after(file, "",
                     json_pack("{s:i, s:s, s:o}", "version", JSON_VERSION, "unit", unit,
                               is_heap_snapshot(difference) ? "types" : "functions",
                               is_heap_snapshot(difference) ? heap_snapshot_changes_json(difference)
                                                            : changes_json(difference)));
    fputc('\n', file);
}
