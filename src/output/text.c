/* The text report: raw snapshots first, so that what they add up to is on the last screen. */
#include "analysis/caveats.h"
#include "analysis/headline.h"
#include "output/census.h"
#include "output/difference.h"
#include "output/text_findings.h"
#include "output/text_idle.h"
#include "output/text_snapshots.h"
#include "output/text_summary.h"

static void print_header(Page *page, const Report *report)
{
    const Profile *profile = report->profile;
    g_autofree char *headline = report_headline(report);
    page_paragraph(page, INK_HEADING, 2, headline);
    if (report->shown->len > 0 && report->shown->len < profile->snapshots->len) {
        page_print(page, INK_FAINT, "Showing %u drawn at random; the summary covers them all.",
                   report->shown->len);
        page_end_line(page);
    }
}

static void print_caveats(Page *page, const Report *report)
{
    g_autoptr(GPtrArray) caveats = report_caveats(report);
    if (caveats->len > 0)
        page_end_line(page);
    for (unsigned i = 0; i < caveats->len; i++) {
        page_print(page, INK_WAITING, "Note: ");
        page_paragraph(page, INK_PLAIN, page->column, caveats->pdata[i]);
    }
}

static void write_text(const Report *report, Style style, FILE *file)
{
    Page page = {.file = file, .style = style};
    print_header(&page, report);
    print_snapshots(&page, report);
    print_idle_threads(&page, report);
    if (report->profile->origin == ORIGIN_CENSUS)
        print_census(&page, report);
    else if (report->tallies->len > 0 || report->profile->call_counts->len > 0)
        print_summary(&page, report);
    print_caveats(&page, report);
    print_findings(&page, report);
}

static void write_latest(Report *report, Style style, FILE *file)
{
    Page page = {.file = file, .style = style};
    unsigned latest = report->profile->snapshots->len - 1;
    g_array_append_val(g_array_set_size(report->shown, 0), latest);
    print_snapshots(&page, report);
    print_idle_threads(&page, report);
    page_end_line(&page);
}

const Format text_format = {"text",       {".txt"}, write_text, write_text_difference,
                            write_latest, false};
