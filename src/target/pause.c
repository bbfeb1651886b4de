#include "target/pause.h"

#include "target/clock.h"
#include "target/process.h"

/* How long the stopped threads wait for the next one to stop, and at most for all of them. */
#define PATIENCE_NS NS_PER_MS
#define LONGEST_WAIT_NS (20 * NS_PER_MS)
/* The same for stackshot alone, when a thread is busy in the kernel or has no processor. */
#define STRAGGLER_WAIT_NS NS_PER_SECOND
#define LONGEST_STRAGGLER_WAIT_NS (5 * NS_PER_SECOND)
/* And for one in an uninterruptible sleep. Most are brief, and a stop mends its call. */
#define SLEEPER_WAIT_NS (5 * NS_PER_MS)

void pause_init(Pause *pause, Tracer *tracer, bool is_last_attempt)
{
    *pause =
        (Pause){.tracer = tracer, .tasks = g_ptr_array_new(), .is_last_attempt = is_last_attempt};
}

void pause_clear(Pause *pause)
{
    g_ptr_array_unref(pause->tasks);
}

/* Records each thread that has now stopped. Returns how many have yet to. */
static unsigned collect(Pause *pause)
{
    unsigned awaited = 0;
    for (unsigned i = 0; i < pause->tasks->len; i++) {
        Task *task = pause->tasks->pdata[i];
        if (task->tracee.state != TRACEE_ATTACHED)
            continue;
        tracer_poll(&task->tracee);
        if (task->tracee.state == TRACEE_STOPPED)
            task_record_stop(task);
        awaited += task->tracee.state == TRACEE_ATTACHED;
    }
    return awaited;
}

static void await_stops(Pause *pause)
{
    int64_t last_stop = clock_now(), limit = pause->began + LONGEST_WAIT_NS;
    for (unsigned before = G_MAXUINT, awaited; (awaited = collect(pause)) > 0; before = awaited) {
        int64_t now = clock_now();
        if (awaited < before)
            last_stop = now;
        int64_t deadline = MIN(last_stop + PATIENCE_NS, limit);
        if (now >= deadline)
            return;
        tracer_wait(pause->tracer, deadline);
    }
}

void pause_await(Pause *pause, int64_t deadline)
{
    while (collect(pause) > 0 && clock_now() < deadline)
        tracer_wait(pause->tracer, deadline);
}

void pause_prepare(Pause *pause)
{
    if (!pause->is_prepared)
        tracer_begin(pause->tracer);
    pause->is_prepared = true;
}

void pause_add(Pause *pause, const GPtrArray *tasks)
{
    if (tasks->len == 0)
        return;
    pause_prepare(pause);
    for (unsigned i = 0; i < tasks->len; i++) {
        Task *task = tasks->pdata[i];
        task->caught_asleep = task->status == TASK_AT_REST;
        task->blocked_in_pause |= !task->caught_asleep;
        tracer_attach(pause->tracer, task_as_tracee(task));
        task->status = TASK_CAUGHT;
        g_ptr_array_add(pause->tasks, task);
    }
    for (unsigned i = 0; i < tasks->len; i++) {
        Task *task = tasks->pdata[i];
        if (task->tracee.state != TRACEE_ATTACHED)
            continue;
        task->process->has_other_tracer = false;
        if (!pause->began)
            pause->began = clock_now();
        tracer_interrupt(&task->tracee);
    }
    await_stops(pause);
}

static void release_stopped(Pause *pause)
{
    for (unsigned i = 0; i < pause->tasks->len; i++) {
        Task *task = pause->tasks->pdata[i];
        if (task->tracee.state == TRACEE_STOPPED)
            tracer_release(pause->tracer, &task->tracee);
    }
}

/* A straggler in an uninterruptible sleep may never stop, but it can be read as it lies. */
static bool is_any_straggler_awake(const Pause *pause)
{
    for (unsigned i = 0; i < pause->tasks->len; i++) {
        const Task *task = pause->tasks->pdata[i];
        ProcStat stat;
        if (task->tracee.state == TRACEE_ATTACHED && procfs_read_stat(task->tid, &stat) &&
            stat.state != 'D' && !(stat.flags & TASK_FLAG_EXITING))
            return true;
    }
    return false;
}

/* A thread that died while attached holds up its parent, or an exec, until the tracer exits. */
static bool is_any_lost(const Pause *pause)
{
    for (unsigned i = 0; i < pause->tasks->len; i++)
        if (((const Task *)pause->tasks->pdata[i])->tracee.state == TRACEE_LOST)
            return true;
    return false;
}

static void collect_stragglers(Pause *pause)
{
    int64_t start = clock_now(), last_stop = start;
    for (unsigned before = G_MAXUINT, awaited;; before = awaited) {
        awaited = collect(pause);
        release_stopped(pause);
        int64_t now = clock_now();
        if (awaited < before)
            last_stop = now;
        bool gives_up_on_sleepers = is_any_lost(pause) || now >= start + SLEEPER_WAIT_NS;
        if (awaited == 0 ||
            now >= MIN(last_stop + STRAGGLER_WAIT_NS, start + LONGEST_STRAGGLER_WAIT_NS) ||
            (gives_up_on_sleepers && !is_any_straggler_awake(pause)))
            return;
        tracer_wait(pause->tracer, now + PATIENCE_NS);
    }
}

static void settle_unstopped(Pause *pause, Task *task)
{
    bool refused = task->tracee.state == TRACEE_REFUSED;
    bool lost = task->tracee.state == TRACEE_LOST;
    task->tracee.state = TRACEE_DETACHED;
    task_look(task);
    if (!task_is_alive(task))
        return;
    pause->refused_count += refused || lost;
    task->process->has_other_tracer |= refused && pause->is_last_attempt;
    if (task->status == TASK_MOVING)
        task_record_failure(task, refused ? STACK_NOT_TRACEABLE : STACK_NOT_STOPPED);
}

void pause_end(Pause *pause)
{
    if (!pause->is_prepared)
        return;
    release_stopped(pause);
    pause->ended = pause->began ? clock_now() : 0;
    tracer_end(pause->tracer);
    if (tracer_is_spent(pause->tracer))
        collect_stragglers(pause);
    for (unsigned i = 0; i < pause->tasks->len; i++) {
        Task *task = pause->tasks->pdata[i];
        if (task->tracee.state != TRACEE_DETACHED)
            settle_unstopped(pause, task);
    }
}
