#include "output/text_idle.h"

#include "analysis/frame_filter.h"
#include "analysis/text.h"
#include "output/groups.h"

enum {
    MAX_IDLE_GROUPS = 8,
    MAX_NAME_WIDTH = 30,
};

/* As "pthread_cond_wait < timer_loop (src/timer.c:12)". */
static void print_idle_place(Page *page, const DisplayStack *display_stack)
{
    if (!display_stack->frame) {
        page_print(page, INK_PLAIN, "the kernel");
        return;
    }
    while (display_stack->caller->frame && frame_is_runtime(display_stack->caller->frame))
        display_stack = display_stack->caller;
    g_autofree char *inner =
        fit_function_name(display_stack->frame->function->name, MAX_NAME_WIDTH);
    page_print(page, INK_PLAIN, "%s", inner);
    const Frame *caller =
        display_stack->caller->frame ? display_stack_key_frame(display_stack->caller) : NULL;
    if (!caller || page_room(page) < MAX_NAME_WIDTH / 2)
        return;
    g_autofree char *outer = fit_function_name(caller->function->name, page_room(page) - 3);
    page_print(page, INK_PLAIN, " < %s", outer);
    g_autofree char *place =
        caller->file ? fit_source_place(caller->file, caller->line, MAX_NAME_WIDTH) : NULL;
    if (place && display_width(place) + 2 <= page_room(page))
        page_print(page, INK_PLACE, "  %s", place);
}

void print_idle_threads(Page *page, const Report *report)
{
    if (report->idle->len == 0)
        return;
    g_autoptr(DisplayStacks) display_stacks = display_stacks_new();
    g_autoptr(GPtrArray) groups = groups_new();
    for (unsigned i = 0; i < report->idle->len; i++) {
        const Thread *thread = report->idle->pdata[i];
        Member member = {.thread = thread, .sample = report_idle_sample(report, thread)};
        const Span *last = &g_array_index(thread->spans, Span, thread->spans->len - 1);
        member.asleep_ns =
            profile_asleep_ns(report->profile, thread, last->first + last->count - 1);
        groups_add(groups,
                   display_stacks_get(display_stacks, member.sample, report->options.with_kernel),
                   member);
    }
    groups_merge(groups, 1);
    groups_sort(groups);

    page_end_line(page);
    page_print(page, INK_HEADING, "Idle throughout%s: %u thread%s",
               g_hash_table_size(report->background) ? ", or nearly" : "", report->idle->len,
               plural(report->idle->len));
    page_print(page, INK_FAINT, " (--all-threads shows and counts them)");
    page_end_line(page);
    unsigned printed = MIN(groups->len, (unsigned)MAX_IDLE_GROUPS), left = report->idle->len;
    for (unsigned i = 0; i < printed; i++) {
        const Group *group = groups->pdata[i];
        page_tab(page, 2);
        print_members(page, (const Member *)group->members->data, group->members->len, false);
        if (page_room(page) < MAX_NAME_WIDTH)
            page_end_line(page);
        page_tab(page, 4);
        page_print(page, INK_PLAIN, "in ");
        g_autofree char *age =
            describe_time_asleep((const Member *)group->members->data, group->members->len);
        print_idle_place(page, group->display_stack);
        if (age && display_width(age) + 2 > page_room(page)) {
            page_end_line(page);
            page_tab(page, 2);
        }
        if (age)
            page_print(page, INK_FAINT, "  %s", age);
        page_end_line(page);
        left -= group->members->len;
    }
    if (left)
        print_remainder(page, left, groups->len - printed);
}
