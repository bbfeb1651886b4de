/*
 * The text report. Snapshots come first, so that the summary and findings are on the last screen.
 */
#include <string.h>

#include "analysis/caveats.h"
#include "analysis/headline.h"
#include "analysis/text.h"
#include "analysis/vitals_line.h"
#include "output/difference.h"
#include "output/heap_snapshot.h"
#include "output/text_coroutines.h"
#include "output/text_findings.h"
#include "output/text_idle.h"
#include "output/text_processes.h"
#include "output/text_snapshots.h"
#include "output/text_summary.h"

static void print_command(Page *page, const Profile *profile)
{
    const ProcessHistory *process = profile_process_of(profile, &(Thread){.pid = profile->pid});
    if (!process || !process->command || profile->part_count > 1 ||
        command_is_title(process->command) || !strchr(process->command, ' '))
        return;
    page_print(page, INK_FAINT, "Command: ");
    g_autofree char *command = fit_text(process->command, page_room(page));
    page_print(page, INK_PLAIN, "%s", command);
    page_end_line(page);
}

static void print_header(Page *page, const Report *report)
{
    const Profile *profile = report->profile;
    g_autofree char *headline = report_headline(report);
    page_paragraph(page, INK_HEADING, 2, headline);
    g_autofree char *vitals = profile_vitals_line(profile);
    if (vitals)
        page_paragraph(page, INK_PLAIN, 2, vitals);
    print_command(page, profile);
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
    print_coroutines(&page, report);
    if (report->profile->origin == ORIGIN_HEAP_SNAPSHOT)
        print_heap_snapshot(&page, report);
    else if (report->tallies->len > 0 || report->profile->call_counts->len > 0)
        print_summary(&page, report);
    print_processes(&page, report);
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
    print_coroutines(&page, report);
    page_end_line(&page);
}

const Format text_format = {"text",
                            {".txt"},
                            .write = write_text,
                            .write_difference = write_text_difference,
                            .write_latest = write_latest};
