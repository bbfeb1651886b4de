#include "analysis/process_groups.h"

#include "analysis/descriptions.h"

/* A worker is odd if it does something for this share of its time, and no other does for that. */
#define MIN_ODD_SHARE 0.8
#define MAX_USUAL_SHARE 0.2
/* Like workers are each there for this share of the time that any of them is. */
#define MIN_OVERLAP 0.8

enum {
    MIN_WORKERS_FOR_ODDITY = 3,
    MIN_SNAPSHOTS_FOR_ODDITY = 10,
    MAX_COMMAND_WIDTH = 120,
};

/* In the order in which they make a worker odd. */
typedef enum {
    TRAIT_BLOCKED,
    TRAIT_RUNNING,
    TRAIT_IDLE,
    TRAIT_COUNT,
} Trait;

typedef struct {
    pid_t pid;
    bool has_main_thread;
    unsigned first, end; /* its snapshots */
    SpanSet *all, *counted;
    const Sample *typical; /* one with the command line that it had for longest */
} Worker;

static void worker_free(void *data)
{
    Worker *worker = data;
    span_set_free(worker->all);
    span_set_free(worker->counted);
    g_free(worker);
}

static void group_free(void *data)
{
    ProcessGroup *group = data;
    g_array_unref(group->pids);
    span_set_free(group->counted);
    g_free(group->oddity);
    g_free(group);
}

static char *key_by_command(const Sample *sample, void *unused G_GNUC_UNUSED)
{
    return g_strdup_printf("%p %p", (const void *)sample->program, (const void *)sample->command);
}

static void add_thread(const Report *report, Worker *worker, const Thread *thread)
{
    const Span *first = &g_array_index(thread->spans, Span, 0),
               *last = first + thread->spans->len - 1;
    worker->first = MIN(worker->first, first->first);
    worker->end = MAX(worker->end, last->first + last->count);
    worker->has_main_thread |= thread_is_main(thread);
    g_autoptr(SpanSet) spans = report_thread_spans(report, thread);
    span_set_add_all(worker->all, spans);
    if (report->options.all_threads || report_is_busy(report, thread))
        span_set_add_all(worker->counted, spans);
}

/* Returns a new array of Worker. A second main thread with one ID is that of a later process. */
static GPtrArray *list_workers(const Report *report)
{
    const Profile *profile = report->profile;
    GPtrArray *workers = g_ptr_array_new_with_free_func(worker_free);
    g_autoptr(GHashTable) by_pid = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < profile->threads->len; i++) {
        const Thread *thread = profile->threads->pdata[i];
        Worker *worker = g_hash_table_lookup(by_pid, thread_key(thread->part, thread->pid));
        if (!worker || (worker->has_main_thread && thread_is_main(thread))) {
            worker = g_new(Worker, 1);
            *worker = (Worker){.pid = thread->pid,
                               .first = G_MAXUINT,
                               .all = span_set_new(profile),
                               .counted = span_set_new(profile)};
            g_ptr_array_add(workers, worker);
            g_hash_table_insert(by_pid, thread_key(thread->part, thread->pid), worker);
        }
        add_thread(report, worker, thread);
    }
    return workers;
}

static int64_t weight_between(const Profile *profile, unsigned first, unsigned end)
{
    return profile_span_weight(profile, &(Span){.first = first, .count = end - first});
}

static bool are_contemporaries(const Worker *a, const Worker *b)
{
    double both = (double)MIN(a->end, b->end) - MAX(a->first, b->first);
    return both >= MIN_OVERLAP * (MAX(a->end, b->end) - MIN(a->first, b->first));
}

/* Returns a new array of arrays of like workers. Without a command line, no two are known to be. */
static GPtrArray *list_teams(const GPtrArray *workers)
{
    GPtrArray *teams = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) latest = g_hash_table_new(NULL, NULL); /* a team, by CommandLine */
    for (unsigned i = 0; i < workers->len; i++) {
        Worker *worker = workers->pdata[i];
        g_autoptr(SpanSet) longest = span_set_largest(worker->all, key_by_command, NULL);
        if (longest->items->len == 0)
            continue;
        worker->typical = span_set_at(longest, 0)->span.sample;
        const CommandLine *command = worker->typical->command;
        GPtrArray *team = command ? g_hash_table_lookup(latest, command) : NULL;
        if (!team || !are_contemporaries(team->pdata[0], worker)) {
            g_ptr_array_add(teams, team = g_ptr_array_new());
            g_hash_table_insert(latest, (void *)command, team);
        }
        g_ptr_array_add(team, worker);
    }
    return teams;
}

static Trait trait_of(const Sample *sample)
{
    if (sample->state == THREAD_RUNNING)
        return TRAIT_RUNNING;
    return sample_awaits_work(sample) || sample->stack_end == STACK_NOT_SAMPLED ? TRAIT_IDLE
                                                                                : TRAIT_BLOCKED;
}

static char *key_if_trait(const Sample *sample, void *trait)
{
    return trait_of(sample) == *(Trait *)trait ? g_strdup("") : NULL;
}

/* A worker is idle only if all its threads are, but one thread can make it busy or blocked. */
static double trait_share(const Worker *worker, Trait trait)
{
    g_autoptr(SpanSet) spans = span_set_largest(worker->all, key_if_trait, &trait);
    double share = amount_share(spans->amount, worker->all->amount);
    Amount life = {.weight = weight_between(spans->profile, worker->first, worker->end)};
    double others = amount_share(worker->all->amount, life) * (1 - share);
    return trait == TRAIT_IDLE ? 1 - others : amount_share(spans->amount, life);
}

/* The only worker that has the trait, if all the others clearly lack it; otherwise NULL. */
static Worker *find_odd(const GPtrArray *team, Trait trait)
{
    Worker *odd = NULL;
    for (unsigned i = 0; i < team->len; i++) {
        Worker *worker = team->pdata[i];
        double share = trait_share(worker, trait);
        if (share <= MAX_USUAL_SHARE)
            continue;
        if (odd || share < MIN_ODD_SHARE || worker->end - worker->first < MIN_SNAPSHOTS_FOR_ODDITY)
            return NULL;
        odd = worker;
    }
    return odd;
}

static char *key_by_function(const Sample *sample, void *attribution)
{
    return function_key(blamed_site(attribution, sample).frame);
}

static char *describe_oddity(const Report *report, const Worker *odd, Trait trait, unsigned others)
{
    static const char *const verbs[] = {"blocked or stopped", "running", "waiting for work"};
    g_autoptr(SpanSet) spans = span_set_largest(odd->all, key_if_trait, &trait);
    g_autoptr(SpanSet) most = span_set_largest(spans, key_by_function, report->attribution);
    const ThreadSpan *example = span_set_longest(most);
    g_autofree char *site = describe_site(blamed_site(report->attribution, example->span.sample));
    g_autofree char *activity = describe_activity_and_holders(example->span.sample, odd->pid);
    return g_strdup_printf("Process %d is unlike the %u others with its command line: only it was "
                           "%s most of the time. It was most often in %s%s%s.",
                           odd->pid, others, verbs[trait], site, trait == TRAIT_RUNNING ? "" : ": ",
                           trait == TRAIT_RUNNING ? "" : activity);
}

static ProcessGroup *group_new(const Profile *profile, Worker *const *workers, unsigned count)
{
    ProcessGroup *group = g_new(ProcessGroup, 1);
    *group = (ProcessGroup){.pids = g_array_new(false, false, sizeof(pid_t)),
                            .program = workers[0]->typical->program,
                            .command = workers[0]->typical->command,
                            .counted = span_set_new(profile)};
    for (unsigned i = 0; i < count; i++) {
        g_array_append_val(group->pids, workers[i]->pid);
        group->seen = MAX(group->seen, weight_between(profile, workers[i]->first, workers[i]->end));
        amount_add(&group->all, workers[i]->all->amount);
        span_set_add_all(group->counted, workers[i]->counted);
    }
    return group;
}

/* Takes any odd worker out of `team`, and gives it a group. A filter would distort the shares. */
static void split_off_odd(const Report *report, GPtrArray *team, GPtrArray *groups)
{
    if (team->len < MIN_WORKERS_FOR_ODDITY || !profile_has_timeline(report->profile) ||
        filter_is_set(&report->options.filter))
        return;
    for (Trait trait = 0; trait < TRAIT_COUNT; trait++) {
        Worker *odd = find_odd(team, trait);
        if (!odd)
            continue;
        g_ptr_array_remove(team, odd);
        ProcessGroup *group = group_new(report->profile, &odd, 1);
        group->oddity = describe_oddity(report, odd, trait, team->len);
        g_ptr_array_add(groups, group);
        return;
    }
}

static int by_cpu_time(const void *left, const void *right)
{
    const ProcessGroup *a = *(void *const *)left, *b = *(void *const *)right;
    if (a->all.on_cpu != b->all.on_cpu)
        return a->all.on_cpu < b->all.on_cpu ? 1 : -1;
    return (a->counted->amount.weight < b->counted->amount.weight) -
           (a->counted->amount.weight > b->counted->amount.weight);
}

GPtrArray *report_process_groups(const Report *report)
{
    GPtrArray *groups = g_ptr_array_new_with_free_func(group_free);
    g_autoptr(GPtrArray) workers = list_workers(report);
    g_autoptr(GPtrArray) teams = list_teams(workers);
    for (unsigned i = 0; i < teams->len; i++) {
        GPtrArray *team = teams->pdata[i];
        split_off_odd(report, team, groups);
        g_ptr_array_add(groups, group_new(report->profile, (Worker **)team->pdata, team->len));
    }
    g_ptr_array_sort(groups, by_cpu_time);
    return groups;
}

char *describe_process_group(const ProcessGroup *group)
{
    g_autofree char *name =
        describe_with_command(group->program, group->command, MAX_COMMAND_WIDTH);
    return group->pids->len > 1
               ? g_strdup_printf("%u × %s", group->pids->len, name)
               : g_strdup_printf("%d %s", g_array_index(group->pids, pid_t, 0), name);
}
