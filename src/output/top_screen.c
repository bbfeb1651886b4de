#include "output/top_screen.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/essential.h"
#include "analysis/phrases.h"
#include "analysis/summary.h"
#include "analysis/words.h"
#include "output/groups.h"
#include "output/text_frames.h"

enum {
    NAME_WIDTH = 16,
    FIGURES_WIDTH = 26,
};

const char top_thread_heading[] = "    TID Name             Run%  Now";
const char top_function_heading[] = " Total%   Self%    Run%   Function";

static int by_activity(const void *left, const void *right)
{
    const TopThread *a = left, *b = right;
    if (a->running != b->running)
        return a->running < b->running ? 1 : -1;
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
        TopThread entry = {
            threads->pdata[i],
            report_sample_at(report, threads->pdata[i], report->profile->snapshots->len - 1), 0};
        if (!entry.sample)
            continue;
        Amount all = {0}, running = {0};
        for (unsigned s = 0; s < entry.thread->spans->len; s++) {
            const Span *span = &g_array_index(entry.thread->spans, Span, s);
            amount_add(&all, amount_of_span(report->profile, span));
            if (span->sample->state == THREAD_RUNNING)
                amount_add(&running, amount_of_span(report->profile, span));
        }
        entry.running = amount_share(running, all);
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
    g_autofree char *situation = situation_phrase(sample, entry->thread->pid);
    g_autofree char *site =
        site_phrase((Site){.frame = blamed_site(report->attribution, sample).frame});
    g_autofree char *place = fit_text(site, MAX(width / 3, 1U));
    g_autofree char *line = g_strdup_printf("%7d %s%*s %4.0f  %s: %s", entry->thread->tid, name,
                                            (int)(NAME_WIDTH - display_width(name)), "",
                                            100 * entry->running, place, situation);
    return fit_text(line, width);
}

GPtrArray *top_function_lines(const Report *report, TopOrder order, unsigned count, unsigned width)
{
    GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(Summary) summary = summary_new(report->tallies, SUMMARY_ESSENTIAL_FRAMES);
    g_autoptr(GPtrArray) rows =
        order == SORT_BY_SELF ? summary_rows_by_self(summary) : summary_pick_rows(summary, count);
    for (unsigned i = 0; i < MIN(rows->len, count); i++) {
        const FunctionCost *cost = rows->pdata[i];
        g_autofree char *name =
            fit_function_name(cost->function->name, MAX(width, FIGURES_WIDTH + 2U) - FIGURES_WIDTH);
        g_ptr_array_add(lines,
                        g_strdup_printf("%7.1f %7.1f %7.0f   %s",
                                        100 * amount_share(cost->total, summary->all),
                                        100 * amount_share(cost->self, summary->all),
                                        100 * amount_share(cost->running, cost->total), name));
    }
    return lines;
}

GPtrArray *top_stack_lines(const TopThread *entry, unsigned width)
{
    char *text;
    size_t size;
    Page page = {.file = open_memstream(&text, &size), .style.width = MAX(width, 60U)};
    Member member = {.thread = entry->thread, .sample = entry->sample};
    print_members(&page, &member, 1, false);
    page_print(&page, INK_PLAIN, ": ");
    print_activity(&page, &member);
    page_end_line(&page);
    g_autoptr(GPtrArray) frames = essential_frames(entry->sample);
    print_frames_in_full(&page, frames, NULL);
    print_stack_end(&page, entry->sample->stack_end, frames->len > 0);
    fclose(page.file);
    GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
    for (char *rest = text, *line; (line = strsep(&rest, "\n")) && rest;)
        g_ptr_array_add(lines, g_strdup(line));
    free(text);
    return lines;
}
