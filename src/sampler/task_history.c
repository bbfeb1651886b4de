#include "sampler/task_history.h"

#include "process/process.h"
#include "process/sleep_clock.h"

/* Timing every brief sleep of a long run would cost more than all the rest of a recording. */
#define MIN_TIMED_SLEEP_NS (250 * NS_PER_MS)
enum {
    FULLY_TIMED_SNAPSHOTS = 20,
};

void task_history_clear(TaskHistory *history)
{
    cpu_timer_close(&history->cpu_timer);
    fault_event_close(&history->faults);
}

static void begin_sleep(TaskHistory *history, Task *task, Thread *thread, int64_t start)
{
    int64_t last_ran;
    history->is_sleep_timed = true;
    history->is_sleep_open = sleep_clock_last_ran(task, &last_ran);
    if (history->is_sleep_open)
        g_array_append_vals(thread->sleeps,
                            &(Sleep){.since_ns = MIN(last_ran - start, history->asleep_at_ns)}, 1);
}

/* Brings the thread's counts and its sleep up to a snapshot before which it had not run again. */
static void extend(const TaskHistory *history, Thread *thread, int64_t time_ns)
{
    if (thread->counts->len > 0) {
        ThreadCounts counts = g_array_index(thread->counts, ThreadCounts, thread->counts->len - 1);
        counts.time_ns = time_ns;
        history_add_counts(thread->counts, counts);
    }
    if (history->is_sleep_open)
        g_array_index(thread->sleeps, Sleep, thread->sleeps->len - 1).until_ns = time_ns;
}

void task_history_catch_up(TaskHistory *history, Thread *thread)
{
    if (history->skipped_until_ns)
        extend(history, thread, history->skipped_until_ns);
    history->skipped_until_ns = 0;
}

/* A stop puts a thread on a CPU twice: once to enter it, and once to leave. */
static void count_wakeups(TaskHistory *history, const Task *task)
{
    int64_t runs = (int64_t)(task->counts.runs - history->runs);
    if (history->runs && task->has_run)
        history->wakeups += MAX(runs - (history->was_stopped ? 2 : 0), 1);
    history->runs = task->counts.runs;
    history->was_stopped = task->status == TASK_IN_PAUSE;
}

void task_history_update(TaskHistory *history, Task *task, const Profile *profile, Thread *thread,
                         int64_t start)
{
    int64_t time_ns = profile_snapshot(profile, profile->snapshots->len - 1)->time_ns;
    if (task->dormant && !task->fresh && !task->has_run && history->is_sleep_timed &&
        profile->unit == UNIT_NANOSECONDS) {
        history->skipped_until_ns = time_ns;
        return;
    }
    task_history_catch_up(history, thread);
    count_wakeups(history, task);
    if (task->process->run_counts == RUN_COUNTS_SCHEDSTAT)
        history_add_counts(thread->counts, (ThreadCounts){time_ns, (int64_t)task->counts.cpu_ns,
                                                          (int64_t)task->counts.queued_ns});
    if (task->has_run || task->state == THREAD_RUNNING) {
        history->asleep_at_ns = time_ns;
        history->is_sleep_timed = history->is_sleep_open = false;
    }
    if (task->status == TASK_ASLEEP && !history->is_sleep_timed &&
        (profile->snapshots->len <= FULLY_TIMED_SNAPSHOTS ||
         time_ns - history->asleep_at_ns >= MIN_TIMED_SLEEP_NS))
        begin_sleep(history, task, thread, start);
    if (history->is_sleep_open)
        g_array_index(thread->sleeps, Sleep, thread->sleeps->len - 1).until_ns = time_ns;
}

uint64_t task_history_take_fault(TaskHistory *history, const Task *task)
{
    bool has_faulted = !history->is_new && task->stat.own.major_faults > history->major_faults;
    history->major_faults = task->stat.own.major_faults;
    history->is_new = false;
    if (has_faulted && history->faults.fd < 0)
        fault_event_open(&history->faults, task->tid);
    if (history->faults.fd >= 0 && !procfs_may_keep(history->faults.fd))
        fault_event_close(&history->faults);
    return fault_event_take(&history->faults);
}

/* The kernel counts both ways of leaving a CPU, but does not say which came last. */
bool task_history_has_probably_slept(TaskHistory *history, Task *task)
{
    if (task->last_switch != LAST_SWITCH_UNKNOWN)
        return task->last_switch == LAST_SWITCH_SLEEP;
    char status[TASK_STATUS_SIZE];
    if (!task_read_status(task, status, sizeof status))
        return false;
    int64_t sleeps = procfs_number(status, "voluntary_ctxt_switches") - history->sleeps;
    int64_t preemptions =
        procfs_number(status, "nonvoluntary_ctxt_switches") - history->preemptions;
    history->sleeps += sleeps;
    history->preemptions += preemptions;
    sleeps -= task->status == TASK_IN_PAUSE; /* a stop counts as one */
    return g_random_double() * (double)(sleeps + preemptions) < (double)sleeps;
}
