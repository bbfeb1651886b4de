#include "target/capture.h"

#include "target/clock.h"
#include "target/lock_words.h"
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
 * Dormant threads are not even checked beforehand, which halves the cost; they are chosen likewise.
 */
#define SHORTEST_QUIET_NS (20 * NS_PER_MS)
#define SHORTEST_DORMANT_NS (100 * NS_PER_MS)
#define LONGEST_QUIET_NS (3600 * NS_PER_SECOND)
#define QUIET_DECAY 0.993

#define REGISTER_WAIT_NS (20 * NS_PER_MS)
#define OTHER_TRACER_WAIT_US 500

typedef struct {
    StopMode mode;
    Target *target;
    GPtrArray *restless, *quiet, *dormant; /* Task */
    GPtrArray *to_stop;
    GPtrArray *lock_waiters; /* of the quiet and dormant */
    Pause pause;
} Attempt;

static void attempt_clear(Attempt *attempt)
{
    g_ptr_array_unref(attempt->restless);
    g_ptr_array_unref(attempt->quiet);
    g_ptr_array_unref(attempt->dormant);
    g_ptr_array_unref(attempt->to_stop);
    g_ptr_array_unref(attempt->lock_waiters);
    pause_clear(&attempt->pause);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Attempt, attempt_clear)

Capturer capturer_new(StopMode mode)
{
    return (Capturer){
        .mode = mode, .quiet_after_ns = SHORTEST_QUIET_NS, .dormant_after_ns = SHORTEST_DORMANT_NS};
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
            GPtrArray *list = task->dormant                   ? attempt->dormant
                              : is_quiet(capturer, task, now) ? attempt->quiet
                                                              : attempt->restless;
            g_ptr_array_add(list, task);
            if (list != attempt->restless && task->lock.address)
                g_ptr_array_add(attempt->lock_waiters, task);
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
    /* A frozen thread has to run to be frozen again, and its cgroup would say that it had thawed.
     */
    if (attempt->mode == STOP_ALL && process_is_frozen(task->process))
        return false;
    /* Waking it again and again would put off its timeout for ever. */
    if (attempt->mode == STOP_ALL)
        return can_wake_unnoticed(task) ||
               (!task->woken_in_this_sleep &&
                !syscall_changes_if_woken(task->process->arch, &task->call));
    if (round >= ROUND_TO_STOP_SLEEPERS && can_wake_unnoticed(task))
        return true;
    /* It has only just fallen asleep, so restarting its timeout costs microseconds. */
    return moved && round >= ROUND_TO_STOP_MOVERS &&
           !syscall_may_be_cut_short(task->process->arch, &task->call) &&
           !syscall_changes_if_woken(task->process->arch, &task->call);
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
    if (round > 0) {
        /* These belong to the instant if nothing turns out to have moved. */
        lock_words_read(attempt->lock_waiters);
        lock_words_read(attempt->restless);
        add_new_tasks(attempt);
    }
    for (unsigned i = 0; i < attempt->restless->len; i++) {
        Task *task = attempt->restless->pdata[i];
        if (task->status != TASK_MOVING && task->status != TASK_AT_REST)
            continue;
        bool moved = !task_is_still(task);
        if (moved)
            task_glance(task);
        task->blocked_in_pause |= moved && attempt->pause.began;
        all_still &= !moved;
        if (task->status == TASK_MOVING ||
            (task->status == TASK_AT_REST && should_wake(attempt, task, round, moved)))
            g_ptr_array_add(attempt->to_stop, task);
    }
    return all_still;
}

/* A thread that is seen running may fall asleep before it is stopped, so little must come between.
 */
static void prepare(Attempt *attempt)
{
    for (unsigned i = 0; i < attempt->restless->len; i++) {
        Task *task = attempt->restless->pdata[i];
        if (task->status == TASK_MOVING) {
            task_warm_up(task);
            pause_prepare(&attempt->pause);
        }
    }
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

/* Returns whether none of `tasks` has moved, and adjusts the stillness that it took to be one. */
static bool check_afterwards(const GPtrArray *tasks, int64_t *threshold_ns, int64_t shortest_ns)
{
    bool all_still = true;
    for (unsigned i = 0; all_still && i < tasks->len; i++)
        all_still = task_is_still(tasks->pdata[i]);
    int64_t adjusted = (int64_t)((double)*threshold_ns * (all_still ? QUIET_DECAY : 2));
    *threshold_ns = CLAMP(adjusted, shortest_ns, LONGEST_QUIET_NS);
    return all_still;
}

static int64_t dormant_before(const Capturer *capturer)
{
    if (capturer->mode == STOP_ALL || capturer->failures > 0)
        return INT64_MIN;
    return clock_now() - MAX(capturer->dormant_after_ns, capturer->quiet_after_ns);
}

CaptureResult capture_take(Capturer *capturer, Tracer *tracer, Target *target, Capture *capture)
{
    if (!target_survey(target, dormant_before(capturer)))
        return CAPTURE_TARGET_ENDED;
    g_auto(Attempt) attempt = {
        .mode = capturer->mode,
        .target = target,
        .restless = g_ptr_array_new(),
        .quiet = g_ptr_array_new(),
        .dormant = g_ptr_array_new(),
        .to_stop = g_ptr_array_new(),
        .lock_waiters = g_ptr_array_new(),
    };
    pause_init(&attempt.pause, tracer, capturer->failures == MOST_FAILURES);
    sort_tasks(capturer, &attempt);
    prepare(&attempt);

    capture->torn = !hold_and_prove(&attempt);
    capture->time = clock_now();
    pause_end(&attempt.pause);
    capture->pause_ns = attempt.pause.ended - attempt.pause.began;

    bool quiet_held =
        check_afterwards(attempt.quiet, &capturer->quiet_after_ns, SHORTEST_QUIET_NS) &&
        check_afterwards(attempt.dormant, &capturer->dormant_after_ns, SHORTEST_DORMANT_NS);
    bool refused = attempt.pause.refused_count > 0;
    if ((!quiet_held || refused) && ++capturer->failures <= MOST_FAILURES) {
        if (refused && !tracer_is_spent(tracer))
            g_usleep(g_random_int_range(1, OTHER_TRACER_WAIT_US));
        return CAPTURE_AGAIN;
    }
    capturer->failures = 0;
    return process_live_tid(target->processes->pdata[0]) ? CAPTURE_TAKEN : CAPTURE_AGAIN;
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

bool capture_all_registers(Tracer *tracer, Task *task, int64_t *pause_ns)
{
    if (tracer_is_spent(tracer) || !can_wake_unnoticed(task) || !task_is_still(task))
        return false;
    Tracee *tracee = task_as_tracee(task);
    int64_t start = clock_now();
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
    *pause_ns = MAX(*pause_ns, clock_now() - start);
    return unmoved;
}
