#include "capture/hold.h"

#include <pthread.h>
#include <signal.h>

#include "base/clock.h"
#include "capture/pause.h"
#include "capture/reading.h"
#include "capture/safety.h"
#include "process/syscalls.h"

#define STOP_WAIT_NS (20 * NS_PER_MS)
#define MAX_STOPPING_NS (50 * NS_PER_MS)
#define MAX_ADVANCE_NS (20 * NS_PER_MS)

enum {
    MAX_ROUNDS = 20,
    MAX_ADVANCES = 1000,
    ADVANCE_US = 5,
    /* A stop restarts a timeout, but a timeout this short would expire and break the hold. */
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

static bool should_wake(Task *task, StopMode mode)
{
    const Arch *arch = task->process->arch;
    if (task->state != THREAD_SLEEPING || process_is_frozen(task->process) ||
        !(mode == STOP_ALL ? may_ever_attach(task) : may_attach(task)))
        return false;
    if (task->broke_hold)
        return mode == STOP_ALL || syscall_restarts_cleanly(arch, &task->call);
    return syscall_resumes_exactly(arch, &task->call) || has_short_timeout(task);
}

static void add_with_method(const Pause *pause, GPtrArray *tasks, Task *task)
{
    task_capture(task)->method = task->status == TASK_ASLEEP
                                     ? METHOD_INTERRUPT
                                     : method_choose(task, pause->mode, NEED_HOLD);
    g_ptr_array_add(tasks, task);
}

/* Returns whether there was nothing left to stop. */
static bool stop_round(Pause *pause, Process *process)
{
    g_autoptr(GPtrArray) tasks = g_ptr_array_new();
    process_find_new_tasks(process);
    for (unsigned i = 0; i < process->tasks->len; i++) {
        Task *task = process->tasks->pdata[i];
        if (task_is_being_read(task) || task->status == TASK_IN_PAUSE)
            continue;
        if (!task_is_unchanged(task))
            task_quick_refresh(task);
        if (task->status == TASK_UNREAD ||
            (task->status == TASK_ASLEEP && should_wake(task, pause->mode)))
            add_with_method(pause, tasks, task);
    }
    pause_add(pause, tasks);
    pause_await(pause, clock_now() + STOP_WAIT_NS);
    return tasks->len == 0;
}

/* Lets the threads that stopped at an unsafe pc run briefly. Returns false if there are none. */
static bool advance_unsafe_threads(Pause *pause, const Hold *hold)
{
    g_autoptr(GPtrArray) tasks = g_ptr_array_new();
    /* Any more threads than this would only queue for a CPU. */
    unsigned max_threads = MAX(g_get_num_processors() - 1, 1U);
    for (unsigned i = 0; i < hold->process->tasks->len && tasks->len < max_threads; i++) {
        Task *task = hold->process->tasks->pdata[i];
        if (task_tracee_state(task) == TRACEE_STOPPED && task->state == THREAD_RUNNING &&
            hold->is_unsafe_pc(hold->data, task->registers.pc)) {
            pause_release(pause, task);
            add_with_method(pause, tasks, task);
        }
    }
    if (tasks->len == 0)
        return false;
    g_usleep(ADVANCE_US);
    pause_add(pause, tasks);
    pause_await(pause, clock_now() + STOP_WAIT_NS);
    return true;
}

/*
 * Whether no thread has run or been created. A thread that got PTRACE_INTERRUPT counts as held even
 * before it stops, since it runs no more user code.
 */
static bool is_held(Process *process)
{
    bool all_held = process_find_new_tasks(process) == 0;
    for (unsigned i = 0; i < process->tasks->len; i++) {
        Task *task = process->tasks->pdata[i];
        bool has_run = task->status == TASK_ASLEEP ? !task_is_unchanged(task)
                       : task->status == TASK_IN_PAUSE
                           ? task_tracee_state(task) == TRACEE_REFUSED
                           : task->status == TASK_UNREAD || task->status == TASK_SAMPLED;
        task->broke_hold |= has_run;
        all_held &= !has_run;
    }
    return all_held;
}

static bool stop_all(Pause *pause, Process *process)
{
    int64_t deadline = clock_now() + MAX_STOPPING_NS;
    for (int round = 0; round < MAX_ROUNDS && clock_now() < deadline; round++)
        if (stop_round(pause, process))
            return true;
    return false;
}

static bool establish_hold(Pause *pause, const Hold *hold)
{
    stop_all(pause, hold->process);
    int64_t deadline = clock_now() + MAX_ADVANCE_NS;
    for (int count = 0;
         count < MAX_ADVANCES && clock_now() < deadline && advance_unsafe_threads(pause, hold);)
        count++;
    return stop_all(pause, hold->process) && is_held(hold->process);
}

/* Runs on a thread of its own, whose exit detaches any tracee that never stopped. */
static void *run_attempt(void *data)
{
    Attempt *attempt = data;
    Hold *hold = attempt->hold;
    g_autoptr(Tracer) tracer = tracer_new();
    g_autoptr(GPtrArray) processes = g_ptr_array_new();
    g_ptr_array_add(processes, hold->process);
    g_auto(Pause) pause = {.tracer = tracer,
                           .mode = hold->mode,
                           .processes = processes,
                           .stats = &hold->stats,
                           .must_stop = true};
    pause_init(&pause);
    int64_t start = clock_now();
    if (establish_hold(&pause, hold)) {
        hold->work(hold->data);
        attempt->result = is_held(hold->process) ? HOLD_KEPT : HOLD_BROKEN;
    }
    pause_await(&pause, 0);
    pause_end(&pause);
    for (unsigned i = 0; i < pause.tasks->len; i++)
        if (task_is_being_read(pause.tasks->pdata[i]))
            reading_give_up(pause.tasks->pdata[i], STACK_NOT_SAMPLED);
    hold->held_ns +=
        (pause.began ? pause.ended : clock_now()) - (pause.began ? pause.began : start);
    return NULL;
}

HoldResult hold_attempt(Hold *hold)
{
    if (!process_survey(hold->process, INT64_MIN, NULL))
        return HOLD_TARGET_ENDED;
    sigset_t old_mask = tracer_block_suspension();
    Attempt attempt = {hold, HOLD_BROKEN};
    pthread_t thread;
    if (pthread_create(&thread, NULL, run_attempt, &attempt) == 0)
        pthread_join(thread, NULL);
    pthread_sigmask(SIG_SETMASK, &old_mask, NULL);
    return attempt.result;
}
