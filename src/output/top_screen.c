#include "output/top_screen.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/descriptions.h"
#include "analysis/headline.h"
#include "analysis/process_groups.h"
#include "analysis/summary.h"
#include "analysis/text.h"
#include "analysis/vitals_line.h"
#include "findings/findings.h"
#include "output/groups.h"
#include "output/text_findings.h"
#include "output/text_frames.h"

enum {
    NAME_WIDTH = 16,
    FIGURES_WIDTH = 34,
    MAX_PROCESS_GROUPS = 3,
    MIN_PAGE_WIDTH = 60,
};

const char top_thread_heading[] = "    TID Name             Run% Queue%  Now";
const char top_function_heading[] = " Total%   Self%    Run%  Queue%   Function";

static int by_activity(const void *left, const void *right)
{
    const TopThread *a = left, *b = right;
    double first = amount_on_cpu_share(a->time) + amount_queued_share(a->time),
           second = amount_on_cpu_share(b->time) + amount_queued_share(b->time);
    if (first != second)
        return first < second ? 1 : -1;
    return sample_awaits_work(a->sample) - sample_awaits_work(b->sample);
}

static int by_name(const void *left, const void *right)
{
    return strcmp(((const TopThread *)left)->sample->thread_name,
                  ((const TopThread *)right)->sample->thread_name);
}

static void add_threads(GArray *list, const Report *report, const GPtrArray *threads)
{
    for (unsigned i = 0; i < threads->len; i++) {
        TopThread entry = {.thread = threads->pdata[i],
                           .sample = report_sample_at(report, threads->pdata[i],
                                                      report->profile->snapshots->len - 1)};
        if (!entry.sample)
            continue;
        g_autoptr(SpanSet) spans = weights_spans(report->weights, entry.thread);
        entry.time = spans->amount;
        g_array_append_val(list, entry);
    }
}

GArray *top_list_threads(const Report *report, TopOrder order)
{
    GArray *list = g_array_new(false, false, sizeof(TopThread));
    add_threads(list, report, report->active);
    add_threads(list, report, report->idle);
    g_array_sort(list, order == SORT_BY_NAME ? by_name : by_activity);
    return list;
}

char *top_thread_line(const Report *report, const TopThread *entry, unsigned width)
{
    const Sample *sample = entry->sample;
    g_autofree char *name = fit_text(sample->thread_name, NAME_WIDTH);
    g_autofree char *situation = describe_activity_and_holders(sample, entry->thread->pid);
    g_autofree char *site =
        describe_site((Site){.frame = blamed_site(report->attribution, sample).frame});
    g_autofree char *place = fit_text(site, MAX(width / 3, 1U));
    g_autofree char *command =
        describe_with_command("", telling_command(entry->thread, sample), MAX(width / 4, 1U));
    g_autofree char *line = g_strdup_printf(
        "%7d %s%*s %4.0f %6.0f %s %s: %s", entry->thread->tid, name,
        (int)(NAME_WIDTH - display_width(name)), "", 100 * amount_on_cpu_share(entry->time),
        100 * amount_queued_share(entry->time), command, place, situation);
    return fit_text(line, width);
}

GPtrArray *top_function_lines(const Report *report, TopOrder order, unsigned count, unsigned width)
{
    GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(Summary) summary = summary_new(report->tallies, report_summary_flags(report));
    g_autoptr(GPtrArray) rows =
        order == SORT_BY_SELF ? summary_rows_by_self(summary) : summary_pick_rows(summary, count);
    for (unsigned i = 0; i < MIN(rows->len, count); i++) {
        const FunctionCost *cost = rows->pdata[i];
        g_autofree char *name =
            fit_function_name(cost->function->name, MAX(width, FIGURES_WIDTH + 2U) - FIGURES_WIDTH);
        g_ptr_array_add(lines, g_strdup_printf("%7.1f %7.1f %7.0f %7.0f   %s",
                                               100 * amount_share(cost->total, summary->all),
                                               100 * amount_share(cost->self, summary->all),
                                               100 * amount_on_cpu_share(cost->total),
                                               100 * amount_queued_share(cost->total), name));
    }
    return lines;
}

/* A Page that is written to memory. It must not move while it is open. */
typedef struct {
    Page page;
    char *text;
    size_t size;
} Sheet;

static void sheet_open(Sheet *sheet, unsigned width)
{
    sheet->page = (Page){.file = open_memstream(&sheet->text, &sheet->size),
                         .style.width = MAX(width, (unsigned)MIN_PAGE_WIDTH)};
}

static GPtrArray *sheet_close(Sheet *sheet)
{
    fclose(sheet->page.file);
    GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
    for (char *rest = sheet->text, *line; (line = strsep(&rest, "\n")) && rest;)
        g_ptr_array_add(lines, g_strdup(line));
    free(sheet->text);
    return lines;
}

GPtrArray *top_stack_lines(const Report *report, const TopThread *entry, unsigned width)
{
    Sheet sheet;
    sheet_open(&sheet, width);
    Page *page = &sheet.page;
    Member member = {.thread = entry->thread, .sample = entry->sample};
    print_members(page, &member, 1, false);
    page_print(page, INK_PLAIN, ": ");
    print_activity(page, &member, 1);
    page_end_line(page);
    g_autoptr(GPtrArray) frames = report_frames(report, entry->sample);
    print_frames_in_full(page, frames, NULL);
    print_stack_end(page, entry->sample->stack_end, frames->len > 0);
    return sheet_close(&sheet);
}

GPtrArray *top_finding_lines(const Report *report, unsigned width)
{
    Sheet sheet;
    sheet_open(&sheet, width);
    print_findings(&sheet.page, report);
    return sheet_close(&sheet);
}

static char *verdict_line(const Report *report)
{
    g_autoptr(GPtrArray) findings = report_findings(report);
    const Finding *first = findings->len > 0 ? findings->pdata[0] : NULL;
    return first ? g_strdup_printf("%s: %s", first->title, first->text)
                 : g_strdup("No finding yet");
}

static void add_process_lines(GPtrArray *lines, const Report *report)
{
    g_autoptr(GPtrArray) groups = report_process_groups(report);
    unsigned left = report->process_count;
    for (unsigned i = 0; i < MIN(groups->len, (unsigned)MAX_PROCESS_GROUPS); i++) {
        const ProcessGroup *group = groups->pdata[i];
        g_autofree char *name = describe_process_group(group);
        double all = (double)MAX(profile_weight(report->profile), 1);
        g_ptr_array_add(lines, g_strdup_printf("%6.2f CPUs %5.2f queued  %s",
                                               (double)group->all.on_cpu / all,
                                               (double)group->all.queued / all, name));
        left -= MIN(left, group->pids->len);
    }
    if (left > 0)
        g_ptr_array_add(
            lines, g_strdup_printf("        and %u more process%s", left, left > 1 ? "es" : ""));
}

GPtrArray *top_header_lines(const Report *report)
{
    GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(lines, verdict_line(report));
    g_ptr_array_add(lines, report_headline(report));
    char *vitals = profile_vitals_line(report->profile);
    g_ptr_array_add(lines, vitals ? vitals : g_strdup(""));
    if (report->process_count > 1)
        add_process_lines(lines, report);
    return lines;
}
