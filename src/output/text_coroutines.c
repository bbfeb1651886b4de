#include "output/text_coroutines.h"

#include "analysis/coroutine_groups.h"
#include "analysis/descriptions.h"
#include "analysis/text.h"
#include "output/text_frames.h"

enum {
    MAX_PROCESSES = 3,
    MAX_GROUPS = 6,
};

static void print_heading(Page *page, const Report *report, const Coroutines *coroutines)
{
    uint64_t counts[2] = {0};
    for (unsigned i = 0; i < coroutines->spans->len; i++)
        counts[coroutine_span(coroutines, i)->change->is_internal] +=
            coroutine_span(coroutines, i)->until_ns == STILL_THERE;
    g_autofree char *count = count_text(counts[0] + (report->options.all_threads ? counts[1] : 0));
    page_end_line(page);
    page_print(page, INK_HEADING, "Goroutines");
    if (report->process_count > 1)
        page_print(page, INK_HEADING, " of %d", coroutines->log->pid);
    page_print(page, INK_HEADING, "%s: %s",
               report->profile->snapshots->len > 1 ? " at the end" : "", count);
    if (counts[1] > 0 && !report->options.all_threads)
        page_print(page, INK_FAINT, " (--all-threads adds the runtime's own)");
    page_end_line(page);
}

static void print_group(Page *page, const CoroutineGroup *group, bool in_full)
{
    const Sample *sample = group->first->sample;
    g_autofree char *who = describe_coroutine_group(group),
                    *activity = describe_coroutine_activity(group),
                    *age = describe_coroutine_age(group);
    page_tab(page, 2);
    page_print(page, INK_HEADING, "%s", who);
    if (group->count > 1)
        page_print(page, INK_PLAIN, ", such as %" G_GUINT64_FORMAT, group->first->id);
    page_print(page, INK_PLAIN, ": ");
    g_autofree char *state = g_strjoin(", ", activity, age, NULL);
    page_paragraph(page, sample->wait ? INK_WAITING : INK_RUNNING, FRAME_INDENT, state);
    g_autoptr(GPtrArray) frames = in_full ? stack_frames(sample->stack) : coroutine_frames(sample);
    if (in_full)
        print_frames_in_full(page, frames, NULL);
    else
        print_frames_briefly(page, frames);
    print_stack_end(page, sample->stack_end, frames->len > 0);
    if (!group->first->creator)
        return;
    g_autofree char *site = describe_site((Site){.frame = coroutine_creator(group->first)});
    g_autofree char *creator = g_strconcat("created by ", site, NULL);
    page_tab(page, FRAME_INDENT);
    page_paragraph(page, INK_FAINT, FRAME_INDENT + 2, creator);
}

static void print_process(Page *page, const Report *report, const Coroutines *coroutines)
{
    bool in_full = report->options.all_threads;
    g_autoptr(GArray) groups = coroutines_group(coroutines, report->attribution, in_full);
    if (groups->len == 0)
        return;
    print_heading(page, report, coroutines);
    uint64_t left = 0;
    for (unsigned i = 0; i < groups->len; i++) {
        if (in_full || i < MAX_GROUPS)
            print_group(page, &g_array_index(groups, CoroutineGroup, i), in_full);
        else
            left += g_array_index(groups, CoroutineGroup, i).count;
    }
    if (left == 0)
        return;
    g_autofree char *count = count_text(left);
    page_tab(page, 2);
    page_print(page, INK_FAINT, "and %s more at %u stack%s (--all-threads shows them)", count,
               groups->len - MAX_GROUPS, plural(groups->len - MAX_GROUPS));
    page_end_line(page);
}

void print_coroutines(Page *page, const Report *report)
{
    unsigned count = 0;
    for (unsigned i = 0; i < report->coroutines->len; i++) {
        const Coroutines *coroutines = report->coroutines->pdata[i];
        if (coroutines->is_present && (count++ < MAX_PROCESSES || report->options.all_threads))
            print_process(page, report, coroutines);
    }
    if (count <= MAX_PROCESSES || report->options.all_threads)
        return;
    page_end_line(page);
    page_print(page, INK_FAINT, "--all-threads shows the goroutines of %u more",
               count - MAX_PROCESSES);
    page_end_line(page);
}
