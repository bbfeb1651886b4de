#include "output/text_idle.h"

#include "analysis/essential.h"
#include "analysis/words.h"
#include "output/groups.h"

enum {
    MOST_IDLE_GROUPS = 8,
    WIDEST_NAME = 30,
};

/* As "pthread_cond_wait < timer_loop (src/timer.c:12)". */
static void print_idle_place(Page *page, const Trail *trail)
{
    if (!trail->frame) {
        page_print(page, INK_PLAIN, "the kernel");
        return;
    }
    while (trail->caller->frame && frame_is_runtime(trail->caller->frame))
        trail = trail->caller;
    g_autofree char *inner = fit_function_name(trail->frame->function->name, WIDEST_NAME);
    page_print(page, INK_PLAIN, "%s", inner);
    const Frame *caller = trail->caller->frame ? trail_reminder(trail->caller) : NULL;
    if (!caller || page_room(page) < WIDEST_NAME / 2)
        return;
    g_autofree char *outer = fit_function_name(caller->function->name, page_room(page) - 3);
    page_print(page, INK_PLAIN, " < %s", outer);
    g_autofree char *place =
        caller->file ? fit_source_place(caller->file, caller->line, WIDEST_NAME) : NULL;
    if (place && display_width(place) + 2 <= page_room(page))
        page_print(page, INK_PLACE, "  %s", place);
}

void print_idle_threads(Page *page, const Report *report)
{
    if (report->idle->len == 0)
        return;
    g_autoptr(Trails) trails = trails_new();
    g_autoptr(GPtrArray) groups = groups_new();
    for (unsigned i = 0; i < report->idle->len; i++) {
        const Thread *thread = report->idle->pdata[i];
        Member member = {.thread = thread, .sample = report_resting_sample(report, thread)};
        groups_add(groups, trails_get(trails, member.sample), member);
    }
    groups_merge_similar(groups, 1);
    groups_sort(groups);

    page_end_line(page);
    page_print(page, INK_HEADING, "Idle throughout: %u thread%s", report->idle->len,
               plural(report->idle->len));
    page_print(page, INK_FAINT, " (--all-threads shows and counts them)");
    page_end_line(page);
    unsigned printed = MIN(groups->len, (unsigned)MOST_IDLE_GROUPS), left = report->idle->len;
    for (unsigned i = 0; i < printed; i++) {
        const Group *group = groups->pdata[i];
        page_tab(page, 2);
        print_members(page, (const Member *)group->members->data, group->members->len, false);
        page_print(page, INK_PLAIN, " in ");
        print_idle_place(page, group->trail);
        page_end_line(page);
        left -= group->members->len;
    }
    if (left)
        print_remainder(page, left, groups->len - printed);
}
