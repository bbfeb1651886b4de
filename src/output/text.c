/* The text report: raw snapshots first, so that what they add up to is on the last screen. */
#include "analysis/caveats.h"
#include "analysis/words.h"
#include "output/text_findings.h"
#include "output/text_idle.h"
#include "output/text_snapshots.h"
#include "output/text_summary.h"

static void append_pause(GString *line, const Report *report)
{
    PauseTimes pauses = report_pause_times(report);
    g_autofree char *median = duration_text(pauses.median_ns);
    g_autofree char *longest = duration_text(pauses.longest_ns);
    if (pauses.longest_ns == 0)
        g_string_append(line, "; no thread was paused");
    else if (report->profile->snapshots->len == 1)
        g_string_append_printf(line, "; pause %s", longest);
    else
        g_string_append_printf(line, "; median pause %s, longest %s", median, longest);
}

static void append_sampling(GString *line, const Report *report)
{
    unsigned count = report->profile->snapshots->len;
    g_autofree char *duration = duration_text(report->profile->duration_ns);
    g_string_append_printf(line, ", %u snapshot%s", count, plural(count));
    if (count != 1)
        g_string_append_printf(line, " in %s", duration);
    append_pause(line, report);
}

static void print_header(Page *page, const Report *report)
{
    const Profile *profile = report->profile;
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "Process %d (%s)", profile->pid,
                    profile->program ? profile->program : "?");
    if (report->process_count > 1)
        g_string_append_printf(line, " and %u descendant%s", report->process_count - 1,
                               plural(report->process_count - 1));
    g_string_append_printf(line, ": %u thread%s", profile->threads->len,
                           plural(profile->threads->len));
    if (profile->fatal_signal)
        g_string_append_printf(line, ", in a core; ended by %s in thread %d", profile->fatal_signal,
                               profile->fatal_tid);
    else if (profile->origin == ORIGIN_CORE)
        g_string_append(line, ", in a core that no signal caused");
    else
        append_sampling(line, report);
    page_paragraph(page, INK_HEADING, 2, line->str);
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
    if (report->tallies->len > 0)
        print_summary(&page, report);
    print_caveats(&page, report);
    print_findings(&page, report);
}

const Format text_format = {"text", ".txt", write_text};
