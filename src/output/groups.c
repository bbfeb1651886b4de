#include "output/groups.h"

#include <string.h>

#include "analysis/descriptions.h"
#include "analysis/text.h"

enum {
    MAX_LISTED_NAMES = 2,
    MAX_NAME_WIDTH = 24,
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
           a->is_empty_poll == b->is_empty_poll && a->collection == b->collection &&
           waits_read_alike(a->wait, b->wait);
}

/* A thread that holds a contended lock, or that got the fatal signal, is never grouped. */
static bool stands_alone(const Group *group)
{
    const Member *member = &g_array_index(group->members, Member, 0);
    return member->holds || member->fatal_signal;
}

void groups_add(GPtrArray *groups, DisplayStack *display_stack, Member member)
{
    Group *group = g_new(Group, 1);
    *group = (Group){display_stack, g_array_new(false, false, sizeof(Member)), false};
    g_array_append_val(group->members, member);
    g_ptr_array_add(groups, group);
}

static guint hash_of_similar(const void *key)
{
    const Group *group = key;
    const Wait *wait = group_sample(group)->wait;
    return g_direct_hash(group->display_stack) * 31 + (wait ? wait->kind : 0);
}

static gboolean are_similar(const void *left, const void *right)
{
    const Group *a = left, *b = right;
    const Sample *first = group_sample(a), *second = group_sample(b);
    return a->display_stack == b->display_stack && first->state == second->state &&
           (a == b || (first->wait && second->wait && first->wait->kind == second->wait->kind));
}

static guint hash_of_alike(const void *key)
{
    const Wait *wait = group_sample(key)->wait;
    guint own = wait ? g_direct_hash(wait->object) + g_direct_hash(wait->detail) +
                           (guint)wait->holders[0].pid * 31 + (guint)wait->holders[0].tid
                     : 0;
    return hash_of_similar(key) * 31 + own;
}

static gboolean are_alike(const void *left, const void *right)
{
    const Group *a = left, *b = right;
    return a->display_stack == b->display_stack &&
           samples_act_alike(group_sample(a), group_sample(b));
}

/* Merges each set of over `max_separate` equal groups into the first of them. */
static void merge_equal(GPtrArray *groups, GHashFunc hash, GEqualFunc equal, unsigned max_separate)
{
    g_autoptr(GHashTable) sizes = g_hash_table_new(hash, equal); /* by the first of each set */
    for (unsigned i = 0; i < groups->len; i++) {
        void *group = groups->pdata[i];
        if (!stands_alone(group))
            g_hash_table_insert(
                sizes, group,
                GUINT_TO_POINTER(GPOINTER_TO_UINT(g_hash_table_lookup(sizes, group)) + 1));
    }
    size_t count;
    g_autofree Group **all = (Group **)g_ptr_array_steal(groups, &count);
    for (size_t i = 0; i < count; i++) {
        void *first = all[i], *size = NULL;
        if (!stands_alone(all[i]))
            g_hash_table_lookup_extended(sizes, all[i], &first, &size);
        if (first == all[i] || GPOINTER_TO_UINT(size) <= max_separate) {
            g_ptr_array_add(groups, all[i]);
            continue;
        }
        Group *whole = first;
        whole->is_mixed |= !are_alike(whole, all[i]);
        g_array_append_vals(whole->members, all[i]->members->data, all[i]->members->len);
        group_free(all[i]);
    }
}

void groups_merge(GPtrArray *groups, unsigned max_separate)
{
    merge_equal(groups, hash_of_alike, are_alike, 1);
    merge_equal(groups, hash_of_similar, are_similar, max_separate);
}

static int priority_of(const Group *group)
{
    const Sample *sample = group_sample(group);
    if (stands_alone(group))
        return 3 + (g_array_index(group->members, Member, 0).fatal_signal != NULL);
    if (sample->state == THREAD_RUNNING)
        return 2;
    return !sample_awaits_work(sample);
}

static int by_priority(const void *left, const void *right)
{
    const Group *a = *(void *const *)left, *b = *(void *const *)right;
    int difference = priority_of(b) - priority_of(a);
    return difference ? difference : (int)b->members->len - (int)a->members->len;
}

void groups_sort(GPtrArray *groups)
{
    g_ptr_array_sort(groups, by_priority);
}

/* Returns the distinct names, up to one more than are listed. `width` is that of a command line. */
static GPtrArray *list_names(const Member *members, unsigned count, unsigned width)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    for (unsigned i = 0; i < count && names->len <= MAX_LISTED_NAMES; i++) {
        const Sample *sample = members[i].sample;
        g_autofree char *own = fit_text(sample->thread_name, MAX_NAME_WIDTH);
        g_autofree char *name = describe_with_command(
            own, width ? telling_command(members[i].thread, sample) : NULL, width);
        if (!g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL))
            g_ptr_array_add(names, g_steal_pointer(&name));
    }
    return names;
}

static void print_names(Page *page, const Member *members, unsigned count)
{
    g_autoptr(GPtrArray) detailed =
        list_names(members, count, page->style.width / (count > 1 ? 4 : 2));
    g_autoptr(GPtrArray) plain = list_names(members, count, 0);
    const GPtrArray *names = detailed->len > MAX_LISTED_NAMES ? plain : detailed;
    for (unsigned i = 0; i < names->len; i++)
        page_print(page, INK_PLAIN, "%s%s", i ? ", " : "",
                   i < MAX_LISTED_NAMES ? (char *)names->pdata[i] : "…");
}

void print_members(Page *page, const Member *members, unsigned count, bool name_process)
{
    const Thread *thread = members[0].thread;
    if (count > 1) {
        bool are_processes = true;
        for (unsigned i = 0; i < count; i++)
            are_processes &= thread_is_main(members[i].thread);
        page_print(page, INK_HEADING, "%u %s", count, are_processes ? "processes" : "threads");
        page_print(page, INK_PLAIN, " (");
        print_names(page, members, count);
        page_print(page, INK_PLAIN, ")");
        return;
    }
    page_print(page, INK_HEADING, "%d ", thread->tid);
    print_names(page, members, 1);
    if (name_process && !thread_is_main(thread))
        page_print(page, INK_PLAIN, " (in %d %s)", thread->pid, members[0].sample->program);
}

void print_activity(Page *page, const Member *members, unsigned count)
{
    const Member *member = &members[0];
    const Sample *sample = member->sample;
    g_autofree char *situation = describe_activity_and_holders(sample, member->thread->pid);
    g_autoptr(GString) text = g_string_new(situation);
    g_autofree char *age = describe_time_asleep(members, count);
    if (age)
        g_string_append_printf(text, ", %s so far", age);
    if (member->fatal_signal)
        g_string_append_printf(text, " when it got %s", member->fatal_signal);
    for (unsigned i = 0; member->holds && i < MIN(member->holds->len, MAX_LISTED_LOCKS + 1U); i++) {
        const WaitObject *lock = member->holds->pdata[i];
        g_string_append_printf(text, "%s%s", i ? ", " : "; holds ",
                               i < MAX_LISTED_LOCKS ? lock->name : "…");
    }
    page_words(page, sample_is_on_cpu(sample) ? INK_RUNNING : INK_WAITING, ACTIVITY_INDENT,
               text->str);
}

void print_remainder(Page *page, unsigned threads, unsigned stacks)
{
    page_tab(page, 2);
    page_print(page, INK_FAINT, "and %u more thread%s at %u stack%s (--all-threads shows them)",
               threads, plural(threads), stacks, plural(stacks));
    page_end_line(page);
}

char *describe_time_asleep(const Member *members, unsigned count)
{
    int64_t shortest = INT64_MAX, longest = 0;
    for (unsigned i = 0; i < count; i++) {
        shortest = MIN(shortest, members[i].asleep_ns);
        longest = MAX(longest, members[i].asleep_ns);
    }
    if (shortest < NS_PER_SECOND)
        return NULL;
    g_autofree char *least = age_text(shortest);
    g_autofree char *most = age_text(longest);
    return g_strdup_printf("for %s%s", least, g_str_equal(least, most) ? "" : " or more");
}
