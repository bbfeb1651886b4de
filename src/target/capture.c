#include "target/capture.h"

#include "target/clock.h"
#include "target/pause.h"
#include "target/syscalls.h"

/*
 * Each round checks the sleepers while the others are held, and mends what has moved. Throwing
 * the snapshot away instead would keep only the quiet moments. Later rounds stop more.
 */
enum {
    ROUND_TO_STOP_MOVERS = 3,
    ROUND_TO_STOP_SLEEPERS = 6,
    LAST_ROUND = 10,
    MOST_FAILURES = 3,
};

/*
 * Checking a thousand sleepers would make the pause long, so the quiet ones are checked after
 * it, when a move can only be answered with a retake. Each retake doubles the time that it
 * takes to count as quiet, and a hundred clean snapshots halve it: so one in a hundred is retaken.
 */
#define SHORTEST_QUIET_NS (20 * NS_PER_MS)
#define LONGEST_QUIET_NS (3600 * NS_PER_SECOND)
#define QUIET_DECAY 0.993

#define REGISTER_WAIT_NS (20 * NS_PER_MS)
#define OTHER_TRACER_WAIT_US 500

typedef struct {
    StopMode mode;
    Target *target;
    GPtrArray *restless, *quiet; /* Task */
    GPtrArray *to_stop;
    Pause pause;
} Attempt;

static void attempt_clear(Attempt *attempt)
{
    g_ptr_array_unref(attempt->restless);
    g_ptr_array_unref(attempt->quiet);
    g_ptr_array_unref(attempt->to_stop);
    pause_clear(&attempt->pause);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Attempt, attempt_clear)

Capturer capturer_new(StopMode mode)
{
    return (Capturer){.mode = mode, .quiet_after_ns = SHORTEST_QUIET_NS};
}

/* A thread that has never been seen to move gets the benefit of the doubt, until a retake. */
static bool is_quiet(const Capturer *capturer, const Task *task, int64_t now)
{
    if (capturer->mode == STOP_ALL || capturer->failures > 1 || task->status != TASK_AT_REST)
        return false;
    return now - task->still_since + (task->looks == 1 ? SHORTEST_QUIET_NS : 0) >=
           capturer->quiet_after_ns;
}

static void sort_tasks(const Capturer *capturer, Attempt *attempt)
{
    int64_t now = clock_now();
    const GPtrArray *processes = attempt->target->processes;
    for (unsigned p = 0; p < processes->len; p++) {
        const Process *process = processes->pdata[p];
        for (unsigned t = 0; t < process->tasks->len; t++) {
            Task *task = process->tasks->pdata[t];
            g_ptr_array_add(is_quiet(capturer, task, now) ? attempt->quiet : attempt->restless,
                            task);
        }
    }
}

static bool can_wake_unnoticed(const Task *task)
{
    return task->state == THREAD_STOPPED ||
           (task->state == THREAD_SLEEPING &&
            syscall_resumes_exactly(task->process->arch, &task->call));
}

static bool should_wake(const Attempt *attempt, const Task *task, unsigned round, bool moved)
{
    if (task->state == THREAD_DISK || task->process->has_other_tracer)
        return false;
    /* Waking it again and again would put off its timeout for ever. */
    if (attempt->mode == STOP_ALL)
        return can_wake_unnoticed(task) || !task->woken_in_this_sleep;
    if (round >= ROUND_TO_STOP_SLEEPERS && can_wake_unnoticed(task))
        return true;
    /* It has only just fallen asleep, so restarting its timeout costs microseconds. */
    return moved && round >= ROUND_TO_STOP_MOVERS &&
           !syscall_may_be_cut_short(task->process->arch, &task->call);
}

static void add_new_tasks(Attempt *attempt)
{
    const GPtrArray *processes = attempt->target->processes;
    for (unsigned p = 0; p < processes->len; p++) {
        Process *process = processes->pdata[p];
        for (unsigned count = process_find_new_tasks(process); count > 0; count--)
            g_ptr_array_add(attempt->restless, process->tasks->pdata[process->tasks->len - count]);
    }
}

/* Looks afresh at what has moved, and picks the threads to stop. True if nothing had moved. */
static bool check_round(Attempt *attempt, unsigned round)
{
    bool all_still = true;
    g_ptr_array_set_size(attempt->to_stop, 0);
    if (round > 0)
        add_new_tasks(attempt);
    for (unsigned i = 0; i < attempt->restless->len; i++) {
        Task *task = attempt->restless->pdata[i];
        if (task->status != TASK_MOVING && task->status != TASK_AT_REST)
            continue;
        bool moved = !task_is_still(task);
        if (moved)
            task_glance(task);
        all_still &= !moved;
        if (task->status == TASK_MOVING ||
            (task->status == TASK_AT_REST && should_wake(attempt, task, round, moved)))
            g_ptr_array_add(attempt->to_stop, task);
    }
    return all_still;
}

/* Returns whether the instant was proved for all but the quiet threads. */
static bool hold_and_prove(Attempt *attempt)
{
    for (unsigned round = 0; round <= LAST_ROUND; round++) {
        /* Threads born since the survey are only sought from round 1. */
        if (check_round(attempt, round) && round > 0)
            return true;
        pause_add(&attempt->pause, attempt->to_stop);
    }
    return false;
}

static bool are_all_still(const GPtrArray *tasks)
{
    for (unsigned i = 0; i < tasks->len; i++)
        if (!task_is_still(tasks->pdata[i]))
            return false;
    return true;
}

static void adjust_quiet_time(Capturer *capturer, bool quiet_held)
{
    int64_t adjusted = (int64_t)((double)capturer->quiet_after_ns * (quiet_held ? QUIET_DECAY : 2));
    capturer->quiet_after_ns = CLAMP(adjusted, SHORTEST_QUIET_NS, LONGEST_QUIET_NS);
}

CaptureResult capture_take(Capturer *capturer, Tracer *tracer, Target *target, Capture *capture)
{
    if (!target_survey(target))
        return CAPTURE_TARGET_ENDED;
    g_auto(Attempt) attempt = {
        .mode = capturer->mode,
        .target = target,
        .restless = g_ptr_array_new(),
        .quiet = g_ptr_array_new(),
        .to_stop = g_ptr_array_new(),
    };
    pause_init(&attempt.pause, tracer, capturer->failures == MOST_FAILURES);
    sort_tasks(capturer, &attempt);

    capture->torn = !hold_and_prove(&attempt);
    capture->time = clock_now();
    pause_end(&attempt.pause);
    capture->pause_ns = attempt.pause.ended - attempt.pause.began;

    bool quiet_held = are_all_still(attempt.quiet);
    adjust_quiet_time(capturer, quiet_held);
    bool refused = attempt.pause.refused_count > 0;
    if ((!quiet_held || refused) && ++capturer->failures <= MOST_FAILURES) {
        if (refused && !tracer_is_spent(tracer))
            g_usleep(g_random_int_range(1, OTHER_TRACER_WAIT_US));
        return CAPTURE_AGAIN;
    }
    capturer->failures = 0;
    return process_live_tid(target->processes->pdata[0]) ? CAPTURE_TAKEN : CAPTURE_TARGET_ENDED;
}

static void stop_alone(Tracer *tracer, Tracee *tracee)
{
    int64_t deadline = clock_now() + REGISTER_WAIT_NS;
    tracer_begin(tracer);
    tracer_attach(tracer, tracee);
    tracer_end(tracer);
    if (tracee->state == TRACEE_ATTACHED)
        tracer_interrupt(tracee);
    while (tracee->state == TRACEE_ATTACHED && clock_now() < deadline) {
        tracer_wait(tracer, deadline);
        tracer_poll(tracee);
    }
}

bool capture_all_registers(Tracer *tracer, Task *task)
{
    if (tracer_is_spent(tracer) || !can_wake_unnoticed(task) || !task_is_still(task))
        return false;
    Tracee *tracee = &task->tracee;
    tracee->arch = task->process->arch;
    stop_alone(tracer, tracee);
    bool unmoved = tracee->state == TRACEE_STOPPED &&
                   registers_same_place(tracee->arch, &tracee->registers, &task->registers);
    if (unmoved) {
        task->registers = tracee->registers;
        task_record_waking(task);
    }
    if (tracee->state == TRACEE_STOPPED)
        tracer_release(tracer, tracee);
    tracee->state = TRACEE_DETACHED;
    return unmoved;
}
