#include "watch/monitor.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/clock.h"
#include "process/process.h"
#include "watch/thread_reader.h"

/* A thread that has slept for this long is read less often, in turn with the others like it. */
#define DORMANT_NS (5 * NS_PER_SECOND)
#define FIRST_MUTE_NS NS_PER_SECOND
#define MAX_MUTE_NS (60 * NS_PER_SECOND)

enum {
    DORMANT_READS = 16, /* for each update */
    MAX_KNOWN_PLACES = 1024,
};

typedef struct {
    pid_t pid;
    int task_dir;
    const Arch *arch;
    GHashTable *idle_places, *checked_places;
    unsigned listed_in; /* the last listing that had it */
    int64_t ran_at_ns;
} Followed;

typedef struct {
    Followed *process;
    ThreadReader reader;
    Progress progress;
    uint64_t away_place; /* the last place that it slept in during an absence */
    int64_t ran_at_ns, read_at_ns, slept_away_at_ns;
    int64_t muted_until_ns, mute_ns;
    bool is_sleep_checked, is_suspect, has_gone;
    unsigned listed_in;
} Monitored;

struct Monitor {
    int64_t stall_ns;
    GHashTable *processes; /* Followed, by ID */
    GHashTable *threads;   /* Monitored, by ID */
    GPtrArray *in_order;   /* the same */
    unsigned listing, next_dormant;
    int64_t any_ran_at_ns;
};

static void followed_free(void *data)
{
    Followed *process = data;
    close(process->task_dir);
    g_hash_table_unref(process->idle_places);
    g_hash_table_unref(process->checked_places);
    g_free(process);
}

static void monitored_free(void *thread)
{
    thread_reader_clear(&((Monitored *)thread)->reader);
    g_free(thread);
}

Monitor *monitor_new(int64_t stall_ns)
{
    procfs_reserve_descriptors();
    Monitor *monitor = g_new(Monitor, 1);
    *monitor = (Monitor){
        .stall_ns = stall_ns,
        .processes = g_hash_table_new_full(NULL, NULL, NULL, followed_free),
        .threads = g_hash_table_new_full(NULL, NULL, NULL, monitored_free),
        .in_order = g_ptr_array_new(),
    };
    return monitor;
}

void monitor_free(Monitor *monitor)
{
    g_ptr_array_unref(monitor->in_order);
    g_hash_table_unref(monitor->threads);
    g_hash_table_unref(monitor->processes);
    g_free(monitor);
}

static Followed *follow(Monitor *monitor, pid_t pid)
{
    Followed *process = g_hash_table_lookup(monitor->processes, GINT_TO_POINTER(pid));
    if (process)
        return process;
    g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);
    const Arch *arch = process_arch_of(pid);
    int task_dir = arch ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (task_dir < 0)
        return NULL;
    process = g_new(Followed, 1);
    *process = (Followed){
        pid, task_dir, arch, g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL), 0, 0};
    g_hash_table_insert(monitor->processes, GINT_TO_POINTER(pid), process);
    return process;
}

static void list_threads(Monitor *monitor, Followed *process)
{
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", process->task_dir);
    g_autoptr(GDir) directory = g_dir_open(path, 0, NULL);
    for (const char *name; directory && (name = g_dir_read_name(directory));) {
        pid_t tid = (pid_t)g_ascii_strtoll(name, NULL, 10);
        Monitored *thread = g_hash_table_lookup(monitor->threads, GINT_TO_POINTER(tid));
        if (!thread || thread->process != process) {
            thread = g_new(Monitored, 1);
            *thread = (Monitored){process, thread_reader_new(tid), .ran_at_ns = clock_now()};
            g_hash_table_insert(monitor->threads, GINT_TO_POINTER(tid), thread);
        }
        process->listed_in = thread->listed_in = monitor->listing;
    }
}

static gboolean is_unlisted_thread(void *tid G_GNUC_UNUSED, void *thread, void *monitor)
{
    return ((Monitored *)thread)->listed_in != ((Monitor *)monitor)->listing;
}

static gboolean is_unlisted_process(void *pid G_GNUC_UNUSED, void *process, void *monitor)
{
    return ((Followed *)process)->listed_in != ((Monitor *)monitor)->listing;
}

static void add_in_order(void *tid G_GNUC_UNUSED, void *thread, void *in_order)
{
    g_ptr_array_add(in_order, thread);
}

void monitor_set_processes(Monitor *monitor, const GArray *pids)
{
    monitor->listing++;
    for (unsigned i = 0; i < pids->len; i++) {
        Followed *process = follow(monitor, g_array_index(pids, pid_t, i));
        if (process)
            list_threads(monitor, process);
    }
    g_hash_table_foreach_remove(monitor->threads, is_unlisted_thread, monitor);
    g_hash_table_foreach_remove(monitor->processes, is_unlisted_process, monitor);
    g_ptr_array_set_size(monitor->in_order, 0);
    g_hash_table_foreach(monitor->threads, add_in_order, monitor->in_order);
}

GArray *monitor_list_processes(const Monitor *monitor)
{
    GArray *pids = g_array_new(false, false, sizeof(pid_t));
    g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < monitor->in_order->len; i++) {
        const Monitored *thread = monitor->in_order->pdata[i];
        if (!thread->has_gone && g_hash_table_add(listed, thread->process))
            g_array_append_val(pids, thread->process->pid);
    }
    return pids;
}

static void add_absence(GArray *absences, const Monitored *thread, int64_t start_ns, int64_t end_ns)
{
    const Place *usual = progress_usual_wait(&thread->progress);
    Absence absence = {thread->process->pid,
                       thread->reader.tid,
                       start_ns,
                       end_ns,
                       usual && usual->kind == PLACE_EVENT_LOOP,
                       thread->slept_away_at_ns >= start_ns,
                       false};
    g_array_append_val(absences, absence);
}

static void judge(const Monitor *monitor, Monitored *thread, const Reading *reading,
                  GArray *absences)
{
    Progress *progress = &thread->progress;
    int64_t ended = progress_update(progress, reading), now = reading->time_ns;
    const Place *usual = progress_usual_wait(progress);
    if (reading->is_asleep && (!usual || usual->place != reading->place)) {
        thread->away_place = reading->place;
        thread->slept_away_at_ns = now;
    }
    bool may_stall = progress_can_stall(progress) && now >= thread->muted_until_ns;
    if (thread->is_suspect && ended > 0) {
        add_absence(absences, thread, progress->returned_at_ns - ended, progress->returned_at_ns);
    } else if (may_stall && !thread->is_suspect &&
               thread->reader.longest_queue_ns >= monitor->stall_ns) {
        add_absence(absences, thread, now - thread->reader.longest_queue_ns, now);
        g_array_index(absences, Absence, absences->len - 1).was_queued = true;
    }
    bool has_lasted =
        progress->away_since_ns && now - progress->away_since_ns >= monitor->stall_ns * 2 / 5;
    thread->is_suspect = ended == 0 && has_lasted && (may_stall || thread->is_suspect);
    if (thread->is_suspect)
        add_absence(absences, thread, progress->away_since_ns, 0);
}

static void update_thread(Monitor *monitor, Monitored *thread, bool is_being_sampled,
                          GArray *absences)
{
    Reading reading;
    thread->has_gone = !thread_reader_read(&thread->reader, thread->process->task_dir,
                                           thread->process->arch, &reading);
    if (thread->has_gone)
        return;
    /* After a gap, as when stackshot had no CPU, what the thread did meanwhile is unknown. */
    if (reading.has_run && reading.time_ns - thread->read_at_ns > monitor->stall_ns &&
        !thread->is_suspect) {
        thread->progress.last.time_ns = reading.time_ns;
        thread->progress.away_since_ns = 0;
    }
    thread->read_at_ns = reading.time_ns;
    reading.sleeps -= is_being_sampled && reading.sleeps > 0;
    reading.is_idle_place =
        g_hash_table_contains(thread->process->idle_places, (void *)reading.place);
    if (reading.has_run) {
        monitor->any_ran_at_ns = thread->process->ran_at_ns = thread->ran_at_ns = reading.time_ns;
        thread->is_sleep_checked = false;
    }
    judge(monitor, thread, &reading, absences);
}

static bool is_dormant(const Monitored *thread, int64_t now)
{
    return now - thread->ran_at_ns > DORMANT_NS && !thread->is_suspect;
}

void monitor_update(Monitor *monitor, bool is_being_sampled, GArray *absences)
{
    unsigned count = monitor->in_order->len, first = monitor->next_dormant, dormant_reads = 0;
    int64_t now = clock_now();
    for (unsigned i = 0; i < count; i++) {
        Monitored *thread = monitor->in_order->pdata[(first + i) % count];
        if (thread->has_gone || (is_dormant(thread, now) && dormant_reads == DORMANT_READS))
            continue;
        if (is_dormant(thread, now) && ++dormant_reads == DORMANT_READS)
            monitor->next_dormant = (first + i + 1) % count;
        update_thread(monitor, thread, is_being_sampled, absences);
    }
}

static Monitored *find_thread(const Monitor *monitor, pid_t tid)
{
    return g_hash_table_lookup(monitor->threads, GINT_TO_POINTER(tid));
}

static void remember_place(GHashTable *places, uint64_t place)
{
    if (g_hash_table_size(places) >= MAX_KNOWN_PLACES)
        g_hash_table_remove_all(places);
    g_hash_table_add(places, (void *)place);
}

void monitor_note_stall(Monitor *monitor, pid_t tid)
{
    Monitored *thread = find_thread(monitor, tid);
    if (thread) {
        thread->progress.stalls++;
        thread->mute_ns = 0;
    }
}

void monitor_note_idle_place(Monitor *monitor, pid_t tid)
{
    Monitored *thread = find_thread(monitor, tid);
    if (thread && thread->away_place)
        remember_place(thread->process->idle_places, thread->away_place);
}

void monitor_note_false_alarm(Monitor *monitor, pid_t tid)
{
    Monitored *thread = find_thread(monitor, tid);
    if (!thread)
        return;
    thread->mute_ns = CLAMP(2 * thread->mute_ns, FIRST_MUTE_NS, MAX_MUTE_NS);
    thread->muted_until_ns = clock_now() + thread->mute_ns;
    thread->is_suspect = false;
}

static bool is_in_long_sleep(const Monitored *thread, int64_t now)
{
    return !thread->has_gone && thread->progress.last.is_asleep &&
           now - thread->ran_at_ns >= LONG_SLEEP_NS;
}

/* A thread that has only ever been parked says nothing while others of its process still run. */
static bool may_be_hung(const Monitored *thread, int64_t now)
{
    const Place *usual = progress_usual_wait(&thread->progress);
    const Reading *last = &thread->progress.last;
    if (!is_in_long_sleep(thread, now) || thread->is_sleep_checked || last->is_idle_place)
        return false;
    if (!usual || usual->place != last->place)
        return true;
    return now - thread->process->ran_at_ns >= LONG_SLEEP_NS &&
           !g_hash_table_contains(thread->process->checked_places, (void *)last->place);
}

bool monitor_has_new_long_sleep(const Monitor *monitor)
{
    int64_t now = clock_now();
    for (unsigned i = 0; i < monitor->in_order->len; i++)
        if (may_be_hung(monitor->in_order->pdata[i], now))
            return true;
    return false;
}

/* A wait for a lock that was harmless once may be a deadlock the next time. */
void monitor_note_checked(Monitor *monitor)
{
    int64_t now = clock_now();
    for (unsigned i = 0; i < monitor->in_order->len; i++) {
        Monitored *thread = monitor->in_order->pdata[i];
        const Place *usual = progress_usual_wait(&thread->progress);
        thread->is_sleep_checked = is_in_long_sleep(thread, now);
        if (thread->is_sleep_checked && usual && usual->place == thread->progress.last.place)
            remember_place(thread->process->checked_places, usual->place);
    }
}

bool monitor_has_run_since(const Monitor *monitor, pid_t tid, int64_t time_ns)
{
    const Monitored *thread = find_thread(monitor, tid);
    return tid == 0 ? monitor->any_ran_at_ns > time_ns
                    : !thread || thread->has_gone || thread->ran_at_ns > time_ns;
}
