#include "target/hold.h"

#include <pthread.h>
#include <signal.h>

#include "target/clock.h"
#include "target/pause.h"
#include "target/syscalls.h"

#define STOP_WAIT_NS (20 * NS_PER_MS)
#define LONGEST_NUDGING_NS (20 * NS_PER_MS)

enum {
    MOST_ROUNDS = 20,
    MOST_NUDGES = 1000,
    NUDGE_US = 5,
    /* A stop makes a timeout begin again. One this short would soon break the hold. */
    SHORT_TIMEOUT_MS = 20,
};

typedef struct {
    Hold *hold;
    HoldResult result;
} Attempt;

static bool has_short_timeout(const Task *task)
{
    Timeout timeout;
    return syscall_timeout(task->process->arch, &task->call, &timeout) && timeout.in_milliseconds &&
           (uint32_t)timeout.value <= SHORT_TIMEOUT_MS;
}

static bool should_stop(const Task *task)
{
    if (task->status != TASK_AT_REST)
        return task->status == TASK_MOVING;
    return task->state == THREAD_SLEEPING && !process_is_frozen(task->process) &&
           (task->broke_hold || syscall_resumes_exactly(task->process->arch, &task->call) ||
            has_short_timeout(task));
}

/* Returns whether there was nothing left to stop. */
static bool stop_round(Pause *pause, Process *process)
{
    g_autoptr(GPtrArray) tasks = g_ptr_array_new();
    process_find_new_tasks(process);
    for (unsigned i = 0; i < process->tasks->len; i++) {
        Task *task = process->tasks->pdata[i];
        if (task->status == TASK_AT_REST && !task_is_still(task))
            task_glance(task);
        if (should_stop(task))
            g_ptr_array_add(tasks, task);
    }
    pause_add(pause, tasks);
    pause_await(pause, clock_now() + STOP_WAIT_NS);
    return tasks->len == 0;
}

/* Lets the threads that are at a bad place take a few more steps. False if there are none. */
static bool nudge(Pause *pause, const Hold *hold)
{
    g_autoptr(GPtrArray) tasks = g_ptr_array_new();
    unsigned most = MAX(g_get_num_processors() - 1, 1U); /* more would only queue */
    for (unsigned i = 0; i < hold->process->tasks->len && tasks->len < most; i++) {
        Task *task = hold->process->tasks->pdata[i];
        if (task->tracee.state == TRACEE_STOPPED && task->state == THREAD_RUNNING &&
            hold->is_ill_timed(hold->data, task->registers.pc)) {
            tracer_release(pause->tracer, &task->tracee);
            g_ptr_array_add(tasks, task);
        }
    }
    if (tasks->len == 0)
        return false;
    g_usleep(NUDGE_US);
    pause_add(pause, tasks);
    pause_await(pause, clock_now() + STOP_WAIT_NS);
    return true;
}

/* One that was asked to stop runs no more of its own code, even if it has yet to. */
static bool is_still(Process *process)
{
    bool all_still = process_find_new_tasks(process) == 0;
    for (unsigned i = 0; i < process->tasks->len; i++) {
        Task *task = process->tasks->pdata[i];
        bool has_moved = task->status == TASK_AT_REST  ? !task_is_still(task)
                         : task->status == TASK_CAUGHT ? task->tracee.state == TRACEE_REFUSED
                                                       : task->status == TASK_MOVING;
        task->broke_hold |= has_moved;
        all_still &= !has_moved;
    }
    return all_still;
}

static bool stop_all(Pause *pause, Process *process)
{
    for (int round = 0; round < MOST_ROUNDS; round++)
        if (stop_round(pause, process))
            return true;
    return false;
}

static bool bring_to_rest(Pause *pause, const Hold *hold)
{
    stop_all(pause, hold->process);
    int64_t deadline = clock_now() + LONGEST_NUDGING_NS;
    for (int count = 0; count < MOST_NUDGES && clock_now() < deadline && nudge(pause, hold);)
        count++;
    return stop_all(pause, hold->process) && is_still(hold->process);
}

/* The thread's exit releases any that never stopped. */
static void *run_attempt(void *data)
{
    Attempt *attempt = data;
    Hold *hold = attempt->hold;
    g_autoptr(Tracer) tracer = tracer_new();
    g_auto(Pause) pause;
    pause_init(&pause, tracer, false);
    int64_t start = clock_now();
    if (bring_to_rest(&pause, hold)) {
        hold->work(hold->data);
        attempt->result = is_still(hold->process) ? HOLD_KEPT : HOLD_BROKEN;
    }
    pause_await(&pause, 0);
    pause_end(&pause);
    hold->held_ns +=
        (pause.began ? pause.ended : clock_now()) - (pause.began ? pause.began : start);
    return NULL;
}

HoldResult hold_attempt(Hold *hold)
{
    if (!process_survey(hold->process, INT64_MIN, NULL))
        return HOLD_TARGET_ENDED;
    sigset_t usual = tracer_block_suspension();
    Attempt attempt = {hold, HOLD_BROKEN};
    pthread_t thread;
    if (pthread_create(&thread, NULL, run_attempt, &attempt) == 0)
        pthread_join(thread, NULL);
    pthread_sigmask(SIG_SETMASK, &usual, NULL);
    return attempt.result;
}
