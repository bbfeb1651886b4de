#include "output/text_processes.h"

#include "analysis/process_groups.h"
#include "analysis/text.h"

enum {
    MAX_ROWS = 10,
    MAX_ODDITIES = 3,
    TIME_WIDTH = 11,
};

static void print_time(Page *page, int64_t ns)
{
    g_autofree char *time = ns > 0 ? duration_text(ns) : g_strdup("0");
    page_print(page, ns > 0 ? INK_PLAIN : INK_FAINT, "%*s%s",
               MAX(TIME_WIDTH - (int)display_width(time), 1), "", time);
}

static void print_group(Page *page, const ProcessGroup *group)
{
    print_time(page, group->seen);
    print_time(page, group->all.on_cpu);
    page_tab(page, page->column + 2);
    g_autofree char *name = describe_process_group(group);
    g_autofree char *fitted = fit_text(name, page_room(page));
    page_print(page, group->oddity ? INK_WAITING : INK_PLAIN, "%s", fitted);
    page_end_line(page);
}

static void print_table(Page *page, const Report *report, const GPtrArray *groups)
{
    page_end_line(page);
    page_print(page, INK_HEADING, "Processes");
    page_print(page, INK_PLAIN, ": %u, the busiest first", report->process_count);
    page_end_line(page);
    page_print(page, INK_FAINT, "%*s%*s  Process", TIME_WIDTH, "Seen for", TIME_WIDTH, "On a CPU");
    page_end_line(page);
    unsigned left = 0;
    for (unsigned i = 0; i < groups->len; i++) {
        const ProcessGroup *group = groups->pdata[i];
        if (i < MAX_ROWS)
            print_group(page, group);
        else
            left += group->pids->len;
    }
    if (left) {
        page_print(page, INK_FAINT, "  and %u more (--by process shows more)", left);
        page_end_line(page);
    }
}

void print_processes(Page *page, const Report *report)
{
    const Profile *profile = report->profile;
    if (report->process_count < 2 || !profile_has_timeline(profile))
        return;
    g_autoptr(GPtrArray) groups = report_process_groups(report);
    if (report->options.by != BY_PROCESS && profile->unit == UNIT_NANOSECONDS &&
        profile->snapshots->len > 1)
        print_table(page, report, groups);
    for (unsigned i = 0, printed = 0; i < groups->len && printed < MAX_ODDITIES; i++) {
        const ProcessGroup *group = groups->pdata[i];
        if (!group->oddity)
            continue;
        if (printed++ == 0)
            page_end_line(page);
        page_print(page, INK_WAITING, "Odd one out: ");
        page_paragraph(page, INK_PLAIN, 2, group->oddity);
    }
}
