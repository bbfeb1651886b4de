#include "output/difference.h"

#include <inttypes.h>
#include <math.h>

#include "analysis/words.h"
#include "output/json_stream.h"
#include "output/page.h"

enum {
    MOST_ROWS = 15,
    MOST_DOUBTFUL_ROWS = 5,
    GAP = 2,
};

#define LEAST_DOUBTFUL_CHANGE 0.01

static double scale_of(const Difference *difference)
{
    return difference->is_absolute ? 1.0 / NS_PER_MS : 100;
}

static void print_side(Page *page, const char *side, const Report *report)
{
    const Profile *profile = report->profile;
    g_autofree char *duration = duration_text(profile->duration_ns);
    page_print(page, INK_HEADING, "%-8s", side);
    if (profile->origin == ORIGIN_FOLDED)
        page_print(page, INK_PLAIN, "%" PRIu64 " samples", profile_trials(profile));
    else
        page_print(page, INK_PLAIN, "%s, %" PRIu64 " snapshot%s in %s",
                   profile->program ? profile->program : "?", profile_trials(profile),
                   plural(profile_trials(profile)), duration);
    page_end_line(page);
}

static void print_change(Page *page, const Difference *difference, const Change *change)
{
    double scale = scale_of(difference), growth = change->after - change->before;
    int decimals = !difference->is_absolute;
    Ink ink = !change_is_significant(change) ? INK_FAINT : growth > 0 ? INK_WARNING : INK_RUNNING;
    page_print(page, INK_PLAIN, "%10.*f%10.*f", decimals, change->before * scale, decimals,
               change->after * scale);
    page_print(page, ink, "%+10.*f", decimals, growth * scale);
    page_print(page, INK_FAINT, "%9.*f", decimals, change->margin * scale);
    page_print(page, INK_PLAIN, "%+10.*f", decimals, change->self_change * scale);
    page_tab(page, page->column + GAP);
    g_autofree char *name = fit_function_name(change->name, page_room(page));
    page_print(page, INK_PLAIN, "%s", name);
    page_end_line(page);
}

/* `sign` is 1 for those that grew, -1 for those that shrank, and 0 for the doubtful. */
static unsigned print_changes(Page *page, const Difference *difference, const char *title, int sign)
{
    unsigned count = 0, most = sign ? MOST_ROWS : MOST_DOUBTFUL_ROWS;
    for (unsigned i = 0; i < difference->changes->len; i++) {
        const Change *change = &g_array_index(difference->changes, Change, i);
        double growth = change->after - change->before;
        if (sign != (!change_is_significant(change) ? 0
                     : growth > 0                   ? 1
                                                    : -1) ||
            (!sign && fabs(growth) < LEAST_DOUBTFUL_CHANGE * difference->whole_before))
            continue;
        if (count == 0) {
            page_end_line(page);
            page_paragraph(page, INK_HEADING, 0, title);
            page_print(page, INK_FAINT, "%10s%10s%10s%9s%10s  Function", "Before", "After",
                       "Change", "Margin", "Of self");
            page_end_line(page);
        }
        if (count++ < most)
            print_change(page, difference, change);
    }
    if (count > most) {
        page_print(page, INK_FAINT, "  and %u more (-f json lists them all)", count - most);
        page_end_line(page);
    }
    return count;
}

void write_text_difference(const Difference *difference, Style style, FILE *file)
{
    Page page = {.file = file, .style = style};
    print_side(&page, "Before:", difference->before);
    print_side(&page, "After:", difference->after);
    page_paragraph(
        &page, INK_FAINT, 0,
        difference->is_absolute
            ? "Both are whole runs, so these are milliseconds in each function and all that it "
              "calls."
            : "These are percentages of the time in each function and all that it calls. Threads "
              "add up.");
    print_changes(&page, difference, "Within sampling error, so perhaps no change at all", 0);
    unsigned shrunk = print_changes(&page, difference, "Shrank", -1);
    if (print_changes(&page, difference, "Grew", 1) + shrunk > 0)
        return;
    page_end_line(&page);
    page_paragraph(&page, INK_HEADING, 0,
                   "Nothing changed by more than sampling error. Longer recordings can show less.");
}

void write_json_difference(const Difference *difference, Style style G_GNUC_UNUSED, FILE *file)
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
    const char *unit =
        difference->is_absolute ? weight_units.names[difference->after->profile->unit] : "share";
    json_write_after(file, "",
                     json_pack("{s:i, s:s, s:o}", "version", JSON_VERSION, "unit", unit,
                               "functions", functions));
    fputc('\n', file);
}
