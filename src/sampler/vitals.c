#include "sampler/vitals.h"

#include <unistd.h>

#include "process/cgroup.h"
#include "process/cpu_load.h"

#define QUOTA_INTERVAL_NS NS_PER_SECOND /* a process can be moved, and its quota changed */
#define READ_INTERVAL_NS (250 * NS_PER_MS)
/* A child that has just appeared may exit before the next regular reading. */
#define YOUNG_NS NS_PER_SECOND
#define YOUNG_READ_INTERVAL_NS (25 * NS_PER_MS)

/* What is kept for a live process. */
typedef struct {
    ProcessHistory *history;
    Vitals now;             /* the kernel's counts, as last read */
    Vitals children;        /* the same for the children that it has reaped */
    int64_t quota_found_at; /* 0 until it has been looked for */
    CpuQuota quota;
    Throttling throttling; /* that cgroup's own counts, as last read */
    int64_t young_until_ns;
    pid_t parent;
    bool is_reaped; /* so its usage is now in its parent's counts */
    uint64_t runs;  /* the process's refresh_count at that reading */
} Entry;

struct VitalsReader {
    Profile *profile;
    const Target *target;
    const CommandReader *commands;
    GHashTable *by_serial; /* Entry */
    ProcessHistory *total;
    Vitals ended; /* the usage of the members of a group that have ended, and no parent counts */
    CpuLoad *load;
    int64_t read_at; /* negative before the first call */
};

static void entry_free(void *data)
{
    g_free(((Entry *)data)->quota.directory);
    g_free(data);
}

VitalsReader *vitals_reader_new(Profile *profile, const Target *target,
                                const CommandReader *commands)
{
    VitalsReader *reader = g_new(VitalsReader, 1);
    *reader = (VitalsReader){
        .profile = profile,
        .target = target,
        .commands = commands,
        .by_serial = g_hash_table_new_full(NULL, NULL, NULL, entry_free),
        .load = cpu_load_new(),
        .read_at = -1,
    };
    return reader;
}

void vitals_reader_free(VitalsReader *reader)
{
    g_hash_table_unref(reader->by_serial);
    cpu_load_free(reader->load);
    g_free(reader);
}

static Entry *entry_of(const VitalsReader *reader, const Process *process)
{
    return g_hash_table_lookup(reader->by_serial, GUINT_TO_POINTER(process->serial));
}

static void read_names(const VitalsReader *reader, ProcessHistory *history, const Process *process)
{
    const char *command = command_reader_first(reader->commands, process);
    const char *program = profile_string(reader->profile, process_name(process));
    if (command || program != history->program)
        history->command = command;
    history->program = program;
}

static Vitals usage_as_vitals(ProcUsage usage)
{
    int64_t tick_ns = NS_PER_SECOND / sysconf(_SC_CLK_TCK);
    return (Vitals){
        .on_cpu_ns = (int64_t)(usage.user_ticks + usage.system_ticks) * tick_ns,
        .user_ns = (int64_t)usage.user_ticks * tick_ns,
        .system_ns = (int64_t)usage.system_ticks * tick_ns,
        .major_faults = (int64_t)usage.major_faults,
        .minor_faults = (int64_t)usage.minor_faults,
    };
}

/* The process's CPU clock is exact, where its ticks are rounded to 10 ms. */
static void read_usage(Entry *entry, const Process *process)
{
    g_autofree char *text = procfs_read("/proc/%d/stat", process->pid);
    ProcStat stat;
    entry->is_reaped = !text || !procfs_parse_stat(text, &stat);
    if (entry->is_reaped)
        return;
    entry->parent = stat.parent;
    Vitals now = usage_as_vitals(stat.own), before = entry->now;
    clockid_t clock;
    struct timespec used;
    if (clock_getcpuclockid(process->pid, &clock) == 0 && clock_gettime(clock, &used) == 0)
        now.on_cpu_ns = used.tv_sec * NS_PER_SECOND + used.tv_nsec;
    now.on_cpu_ns = MAX(now.on_cpu_ns, before.on_cpu_ns);
    now.queued_ns = process->queued_ns;
    now.rss_bytes =
        stat.resident_pages ? (int64_t)stat.resident_pages * getpagesize() : before.rss_bytes;
    now.periods = before.periods;
    now.throttled_periods = before.throttled_periods;
    now.offered_ns = before.offered_ns;
    now.idle_ns = before.idle_ns;
    entry->now = now;
    entry->children = usage_as_vitals(stat.children);
}

/* Threads can differ in their limits, and those of the one that queues most matter. */
static const Task *most_queued_task(const Process *process)
{
    const Task *most = process->tasks->pdata[0];
    for (unsigned i = 1; i < process->tasks->len; i++) {
        const Task *task = process->tasks->pdata[i];
        if (task_is_alive(task) &&
            (!task_is_alive(most) || task->recent_queued_ns > most->recent_queued_ns))
            most = task;
    }
    return most;
}

static bool find_quota(Entry *entry, pid_t tid)
{
    g_autofree char *groups = procfs_read("/proc/%d/cgroup", tid);
    if (!groups)
        return false;
    g_autofree char *before = entry->quota.directory;
    entry->quota = cgroup_find_quota(groups, CGROUP_MOUNT);
    entry->quota_found_at = clock_now();
    if (entry->quota.directory && g_strcmp0(entry->quota.directory, before) != 0)
        entry->throttling = cgroup_read_throttling(entry->quota.directory);
    return true;
}

/* Only what a cgroup counts while the process is in it is the process's. */
static void read_throttling(Entry *entry)
{
    Throttling now = cgroup_read_throttling(entry->quota.directory);
    if (now.periods < entry->throttling.periods)
        return;
    entry->now.periods += now.periods - entry->throttling.periods;
    entry->now.throttled_periods +=
        MAX(now.throttled_periods - entry->throttling.throttled_periods, 0);
    entry->throttling = now;
}

static void read_limits(const VitalsReader *reader, Entry *entry, const Process *process)
{
    const Task *task = most_queued_task(process);
    if (!task_is_alive(task))
        return;
    bool is_due = !entry->quota_found_at || clock_now() - entry->quota_found_at > QUOTA_INTERVAL_NS;
    if (is_due && !find_quota(entry, task->tid))
        return;
    if (entry->quota.directory)
        read_throttling(entry);
    CpuSpare spare = cpu_load_spare(reader->load, task->tid);
    if (spare.allowed_cpus == 0)
        return;
    entry->now.offered_ns += spare.offered_ns;
    entry->now.idle_ns += spare.idle_ns;
    CpuLimits *limits = &entry->history->limits;
    /* A quota that has been lifted still explains the throttling before that. */
    bool keeps_quota = entry->quota.cpus == 0 && entry->now.throttled_periods > 0;
    *limits = (CpuLimits){keeps_quota ? limits->quota_cpus : entry->quota.cpus, spare.allowed_cpus,
                          spare.all_cpus, task->stat.nice};
}

static void read_process(VitalsReader *reader, Entry *entry, const Process *process)
{
    entry->runs = process->refresh_count;
    read_names(reader, entry->history, process);
    read_usage(entry, process);
    read_limits(reader, entry, process);
}

static void add_process(VitalsReader *reader, const Process *process, int64_t time_ns)
{
    Entry *entry = g_new0(Entry, 1);
    entry->history = profile_add_process(reader->profile, process->pid);
    g_hash_table_insert(reader->by_serial, GUINT_TO_POINTER(process->serial), entry);
    read_process(reader, entry, process);
    entry->now.time_ns = time_ns;
    entry->young_until_ns = process->pid == reader->target->pid ? 0 : time_ns + YOUNG_NS;
    if (reader->read_at >= 0) /* it was born since the last snapshot */
        history_add_vitals(entry->history->vitals,
                           (Vitals){time_ns, .rss_bytes = entry->now.rss_bytes});
    history_add_vitals(entry->history->vitals, entry->now);
}

static void read_if_young(const VitalsReader *reader, Entry *entry, const Process *process,
                          int64_t time_ns)
{
    if (time_ns >= entry->young_until_ns || time_ns - entry->now.time_ns < YOUNG_READ_INTERVAL_NS ||
        entry->runs == process->refresh_count)
        return;
    read_names(reader, entry->history, process);
    read_usage(entry, process);
    entry->now.time_ns = time_ns;
    history_add_vitals(entry->history->vitals, entry->now);
}

static bool passes_to_parent(const Target *target, const Entry *entry)
{
    return target->has_all_children && (!target->is_group || target_process(target, entry->parent));
}

static void add_usage(Vitals *sum, const Target *target, const Entry *entry)
{
    vitals_add_usage(sum, &entry->now);
    if (target->has_all_children)
        vitals_add_usage(sum, &entry->children);
}

/* The usage of a descendant that has ended is in its parent's counts, even if it was never seen. */
static void add_total(VitalsReader *reader, int64_t time_ns)
{
    const GPtrArray *processes = reader->target->processes;
    Vitals sum = reader->ended;
    for (unsigned i = 0; i < processes->len; i++) {
        const Entry *entry = entry_of(reader, processes->pdata[i]);
        if (entry->is_reaped && i > 0 && passes_to_parent(reader->target, entry)) {
            sum.queued_ns += entry->now.queued_ns;
            continue;
        }
        add_usage(&sum, reader->target, entry);
    }
    sum.time_ns = time_ns;
    sum.queued_ns += reader->target->ended_queued_ns;
    if (!reader->total)
        reader->total = profile_add_process(reader->profile, 0);
    history_add_vitals(reader->total->vitals, sum);
}

static void drop_ended(VitalsReader *reader, GHashTable *live)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, reader->by_serial);
    for (void *serial, *entry; g_hash_table_iter_next(&iterator, &serial, &entry);) {
        if (g_hash_table_contains(live, serial))
            continue;
        if (!passes_to_parent(reader->target, entry))
            add_usage(&reader->ended, reader->target, entry);
        ((Entry *)entry)->history->has_ended = true;
        g_hash_table_iter_remove(&iterator);
    }
    reader->ended.queued_ns = reader->ended.rss_bytes = 0; /* see `ended_queued_ns` */
}

static void read_all(VitalsReader *reader, int64_t time_ns, bool is_final)
{
    const GPtrArray *processes = reader->target->processes;
    g_autoptr(GHashTable) live = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < processes->len; i++) {
        const Process *process = processes->pdata[i];
        Entry *entry = entry_of(reader, process);
        g_hash_table_add(live, GUINT_TO_POINTER(process->serial));
        if (entry->runs != process->refresh_count || is_final)
            read_process(reader, entry, process);
        entry->now.time_ns = time_ns;
        history_add_vitals(entry->history->vitals, entry->now);
    }
    drop_ended(reader, live);
}

void vitals_reader_update(VitalsReader *reader, int64_t time_ns, bool is_final)
{
    bool is_first = reader->read_at < 0;
    bool is_due = is_first || is_final || time_ns - reader->read_at >= READ_INTERVAL_NS;
    const GPtrArray *processes = reader->target->processes;
    if (is_due)
        cpu_load_update(reader->load);
    for (unsigned i = 0; i < processes->len; i++)
        if (!entry_of(reader, processes->pdata[i]))
            add_process(reader, processes->pdata[i], time_ns);
        else if (!is_due)
            read_if_young(reader, entry_of(reader, processes->pdata[i]), processes->pdata[i],
                          time_ns);
    if (!is_due)
        return;
    if (!is_first)
        read_all(reader, time_ns, is_final);
    if (reader->target->with_descendants || reader->target->is_group)
        add_total(reader, time_ns);
    reader->read_at = time_ns;
}

/* Shared memory has an inode and a name, but no file on a disk. */
static bool is_backed_by_swap(const Mapping *mapping)
{
    return !mapping->inode ||
           g_regex_match_simple("^(/dev/zero|/dev/shm/|/SYSV|/memfd:|\\[)", mapping->path, 0, 0);
}

void vitals_reader_add_fault(VitalsReader *reader, const Process *process, uint64_t address)
{
    const Entry *entry = entry_of(reader, process);
    const Mapping *mapping = memory_map_find(process->map, address);
    if (entry && mapping)
        process_history_add_faults(
            entry->history,
            profile_string(reader->profile, is_backed_by_swap(mapping) ? "" : mapping->path), 1);
}
