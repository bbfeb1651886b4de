#include "output/groups.h"

#include "output/words.h"

enum {
    MOST_NAMES = 2,
    WIDEST_NAME = 24,
};

static void group_free(void *data)
{
    Group *group = data;
    g_array_unref(group->members);
    g_free(group);
}

GPtrArray *groups_new(void)
{
    return g_ptr_array_new_with_free_func(group_free);
}

const Sample *group_sample(const Group *group)
{
    return g_array_index(group->members, Member, 0).sample;
}

bool samples_act_alike(const Sample *a, const Sample *b)
{
    return a->state == b->state && a->syscall == b->syscall && a->wait == b->wait;
}

static gboolean fits(const void *candidate, const void *wanted)
{
    const Group *a = candidate, *b = wanted;
    return a->trail == b->trail && samples_act_alike(group_sample(a), group_sample(b));
}

void groups_add(GPtrArray *groups, Trail *trail, Member member)
{
    Group *group = g_new(Group, 1);
    *group = (Group){trail, g_array_new(false, false, sizeof(Member))};
    g_array_append_val(group->members, member);
    unsigned index;
    if (g_ptr_array_find_with_equal_func(groups, group, fits, &index)) {
        g_array_append_val(((Group *)groups->pdata[index])->members, member);
        group_free(group);
    } else {
        g_ptr_array_add(groups, group);
    }
}

static int interest_of(const Group *group)
{
    const Sample *sample = group_sample(group);
    if (sample->state == THREAD_RUNNING)
        return 2;
    return !sample->wait || !wait_kind_is_for_work(sample->wait->kind);
}

static int by_interest(const void *left, const void *right)
{
    const Group *a = *(void *const *)left, *b = *(void *const *)right;
    int difference = interest_of(b) - interest_of(a);
    return difference ? difference : (int)b->members->len - (int)a->members->len;
}

void groups_sort(GPtrArray *groups)
{
    g_ptr_array_sort(groups, by_interest);
}

static void print_names(Page *page, const Member *members, unsigned count)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (unsigned i = 0; i < count && names->len <= MOST_NAMES; i++)
        if (!g_ptr_array_find(names, members[i].sample->thread_name, NULL))
            g_ptr_array_add(names, (void *)members[i].sample->thread_name);
    for (unsigned i = 0; i < names->len; i++) {
        g_autofree char *name = fit_text(i < MOST_NAMES ? names->pdata[i] : "…", WIDEST_NAME);
        page_print(page, INK_PLAIN, "%s%s", i ? ", " : "", name);
    }
}

void print_members(Page *page, const Member *members, unsigned count, bool name_process)
{
    const Thread *thread = members[0].thread;
    if (count > 1) {
        bool are_processes = true;
        for (unsigned i = 0; i < count; i++)
            are_processes &= members[i].thread->tid == members[i].thread->pid;
        page_print(page, INK_HEADING, "%u %s", count, are_processes ? "processes" : "threads");
        page_print(page, INK_PLAIN, " (");
        print_names(page, members, count);
        page_print(page, INK_PLAIN, ")");
        return;
    }
    page_print(page, INK_HEADING, "%d ", thread->tid);
    print_names(page, members, 1);
    if (name_process && thread->tid != thread->pid)
        page_print(page, INK_PLAIN, " (in %d %s)", thread->pid, members[0].sample->program);
}

void print_activity(Page *page, const Sample *sample)
{
    static const char *const states[] = {
        [THREAD_RUNNING] = "running",
        [THREAD_SLEEPING] = "asleep",
        [THREAD_DISK] = "blocked uninterruptibly",
        [THREAD_STOPPED] = "stopped",
    };
    Ink ink = sample->state == THREAD_RUNNING ? INK_RUNNING : INK_WAITING;
    bool frozen = sample->wait && sample->wait->kind == WAIT_FROZEN;
    page_print(page, ink, "%s", frozen ? "frozen by its cgroup" : states[sample->state]);
    if (!sample->syscall && sample->state == THREAD_DISK && sample->stack && !frozen)
        page_print(page, ink, " in a page fault");
    else if (sample->syscall)
        page_print(page, ink, " in %s%s", sample->state == THREAD_RUNNING ? "system call " : "",
                   sample->syscall);
    if (sample->wait && sample->wait->kernel_function)
        page_print(page, ink, " (kernel: %s)", sample->wait->kernel_function);
}
