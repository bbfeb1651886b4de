#include "output/groups.h"

#include <string.h>

#include "analysis/phrases.h"
#include "analysis/words.h"

enum {
    MOST_NAMES = 2,
    WIDEST_NAME = 24,
    MOST_HELD = 3,
    ACTIVITY_INDENT = 4,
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

/* The sample of the first member, which stands for all. */
static const Sample *group_sample(const Group *group)
{
    return g_array_index(group->members, Member, 0).sample;
}

static bool waits_read_alike(const Wait *a, const Wait *b)
{
    return a == b || (a && b && a->kind == b->kind && a->object == b->object &&
                      a->detail == b->detail && a->kernel_function == b->kernel_function &&
                      a->timed == b->timed && a->holder_count == b->holder_count &&
                      memcmp(a->holders, b->holders, sizeof a->holders) == 0);
}

bool samples_act_alike(const Sample *a, const Sample *b)
{
    return a->state == b->state && a->syscall == b->syscall &&
           a->polled_in_vain == b->polled_in_vain && a->collection == b->collection &&
           waits_read_alike(a->wait, b->wait);
}

static bool stands_alone(const Group *group)
{
    const Member *member = &g_array_index(group->members, Member, 0);
    return member->holds || member->fatal_signal;
}

static gboolean fits(const void *candidate, const void *wanted)
{
    const Group *a = candidate, *b = wanted;
    return a->trail == b->trail && !stands_alone(a) && !stands_alone(b) &&
           samples_act_alike(group_sample(a), group_sample(b));
}

void groups_add(GPtrArray *groups, Trail *trail, Member member)
{
    Group *group = g_new(Group, 1);
    *group = (Group){trail, g_array_new(false, false, sizeof(Member)), false};
    g_array_append_val(group->members, member);
    unsigned index;
    if (g_ptr_array_find_with_equal_func(groups, group, fits, &index)) {
        g_array_append_val(((Group *)groups->pdata[index])->members, member);
        group_free(group);
    } else {
        g_ptr_array_add(groups, group);
    }
}

static bool are_similar(const Group *a, const Group *b)
{
    const Sample *first = group_sample(a), *second = group_sample(b);
    return a->trail == b->trail && !stands_alone(a) && !stands_alone(b) && first->wait &&
           second->wait && first->state == second->state && first->wait->kind == second->wait->kind;
}

void groups_merge_similar(GPtrArray *groups, unsigned most_apart)
{
    for (unsigned first = 0; first < groups->len; first++) {
        Group *group = groups->pdata[first];
        unsigned similar = 1;
        for (unsigned i = first + 1; i < groups->len; i++)
            similar += are_similar(group, groups->pdata[i]);
        for (unsigned i = groups->len - 1; similar > most_apart && i > first; i--) {
            const Group *other = groups->pdata[i];
            if (!are_similar(group, other))
                continue;
            g_array_append_vals(group->members, other->members->data, other->members->len);
            group->is_mixed = true;
            g_ptr_array_remove_index(groups, i);
        }
    }
}

static int interest_of(const Group *group)
{
    const Sample *sample = group_sample(group);
    if (stands_alone(group))
        return 3 + (g_array_index(group->members, Member, 0).fatal_signal != NULL);
    if (sample->state == THREAD_RUNNING)
        return 2;
    return !sample_awaits_work(sample);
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

void print_activity(Page *page, const Member *member)
{
    const Sample *sample = member->sample;
    g_autofree char *situation = situation_phrase(sample, member->thread->pid);
    g_autoptr(GString) text = g_string_new(situation);
    if (member->fatal_signal)
        g_string_append_printf(text, " when it got %s", member->fatal_signal);
    for (unsigned i = 0; member->holds && i < MIN(member->holds->len, MOST_HELD + 1U); i++) {
        const WaitObject *lock = member->holds->pdata[i];
        g_string_append_printf(text, "%s%s", i ? ", " : "; holds ",
                               i < MOST_HELD ? lock->name : "…");
    }
    page_words(page, sample->state == THREAD_RUNNING ? INK_RUNNING : INK_WAITING, ACTIVITY_INDENT,
               text->str);
}

void print_remainder(Page *page, unsigned threads, unsigned stacks)
{
    page_tab(page, 2);
    page_print(page, INK_FAINT, "and %u more thread%s at %u stack%s (--all-threads shows them)",
               threads, plural(threads), stacks, plural(stacks));
    page_end_line(page);
}
