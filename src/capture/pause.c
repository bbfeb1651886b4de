#include "capture/pause.h"

#include <sched.h>

#include "capture/reading.h"
#include "capture/stop_step.h"

/* How long the stopped threads are kept waiting for one more thread to be read, and in all. */
#define NEXT_STOP_WAIT_NS NS_PER_MS
#define MAX_WAIT_NS (20 * NS_PER_MS)
/* How long a thread that did not stop stays attached, since a signal could interrupt it meanwhile.
 */
#define GIVEN_UP_WAIT_NS (100 * NS_PER_US)
/*
 * The first two limits for when no thread is stopped, and only stackshot waits. A thread is slow to
 * answer if it is queued for a CPU, or if it was interrupted while busy in the kernel.
 */
#define SLOW_THREAD_WAIT_NS NS_PER_SECOND
#define MAX_SLOW_THREAD_WAIT_NS (5 * NS_PER_SECOND)
/*
 * The limit for a thread in uninterruptible sleep (state D). Most such sleeps are brief, and only
 * at its stop can a call that the interrupt made fail be restarted.
 */
#define DISK_SLEEP_WAIT_NS (5 * NS_PER_MS)

void pause_init(Pause *pause)
{
    pause->tasks = g_ptr_array_new();
    pause->own_cpu = sched_getcpu();
}

void pause_clear(Pause *pause)
{
    for (unsigned i = 0; pause->tasks && i < pause->tasks->len; i++)
        task_capture(pause->tasks->pdata[i])->is_in_pause = false;
    g_clear_pointer(&pause->tasks, g_ptr_array_unref);
}

/* Returns how many threads are still being read. */
static unsigned advance_all(Pause *pause)
{
    unsigned awaited = 0;
    for (unsigned i = 0; i < pause->tasks->len; i++) {
        reading_advance(pause, pause->tasks->pdata[i]);
        awaited += task_is_being_read(pause->tasks->pdata[i]);
    }
    return awaited;
}

/* Waits until a thread may have answered, a check is due, or `deadline` has come. */
static void wait_for_news(Pause *pause, int64_t deadline)
{
    if (clock_now() < pause->spin_until)
        return;
    g_autoptr(GArray) fds = g_array_new(false, false, sizeof(struct pollfd));
    for (unsigned i = 0; i < pause->tasks->len; i++) {
        const TaskCapture *capture = task_capture(pause->tasks->pdata[i]);
        if (capture->step != STEP_DONE && capture->step != STEP_AWAIT_INTERRUPT)
            deadline = MIN(deadline, capture->next_check);
        if (capture->step == STEP_AWAIT_SAMPLE && !capture->shot.is_dead)
            g_array_append_vals(fds, &(struct pollfd){.fd = capture->shot.fd, .events = POLLIN}, 1);
    }
    if (!pause->yielded_at)
        pause->yielded_at = clock_now();
    tracer_wait(pause->tracer, fds, deadline);
    for (unsigned i = 0, next = 0; i < pause->tasks->len && next < fds->len; i++) {
        OneShot *shot = &task_capture(pause->tasks->pdata[i])->shot;
        const struct pollfd *polled = &g_array_index(fds, struct pollfd, next);
        if (polled->fd == shot->fd) {
            shot->is_dead = polled->revents & POLLHUP;
            next++;
        }
    }
}

/* When to stop waiting, for a wait that began at `start` and last saw a thread answer at `last`. */
static int64_t wait_deadline(const Pause *pause, int64_t start, int64_t last)
{
    if (pause->has_ended || !tracer_must_exit(pause->tracer) ||
        (pause->awaits_deep_stack && !pause->began && !pause->gave_up_at))
        return MIN(last + SLOW_THREAD_WAIT_NS, start + MAX_SLOW_THREAD_WAIT_NS);
    if (pause->gave_up_at)
        return pause->gave_up_at + GIVEN_UP_WAIT_NS;
    return pause->began ? MIN(last + NEXT_STOP_WAIT_NS, pause->began + MAX_WAIT_NS)
                        : last + MAX_WAIT_NS;
}

static void await_answers(Pause *pause)
{
    int64_t start = clock_now(), last = start;
    for (unsigned before = G_MAXUINT, awaited; (awaited = advance_all(pause)) > 0;
         before = awaited) {
        if (awaited < before)
            last = clock_now();
        int64_t deadline = wait_deadline(pause, start, last);
        if (clock_now() >= deadline)
            return;
        wait_for_news(pause, deadline);
    }
}

void pause_await(Pause *pause, int64_t deadline)
{
    while (advance_all(pause) > 0 && clock_now() < deadline)
        wait_for_news(pause, deadline);
}

void pause_add(Pause *pause, const GPtrArray *tasks)
{
    if (tasks->len == 0)
        return;
    pause->yielded_at = 0;
    for (unsigned i = 0; i < tasks->len; i++) {
        TaskCapture *capture = task_capture(tasks->pdata[i]);
        if (!capture->is_in_pause)
            g_ptr_array_add(pause->tasks, tasks->pdata[i]);
        capture->is_in_pause = true;
        reading_begin(pause, tasks->pdata[i]);
    }
    for (unsigned i = 0; i < tasks->len; i++)
        stop_step_interrupt(pause, tasks->pdata[i]);
    await_answers(pause);
}

static bool release(Pause *pause, Task *task)
{
    if (task_tracee_state(task) != TRACEE_STOPPED)
        return false;
    task->valid.until = clock_now();
    tracer_release(pause->tracer, &task_capture(task)->tracee);
    return true;
}

void pause_release(Pause *pause, Task *task)
{
    if (release(pause, task))
        harm_check(task, pause->stats);
}

/* Returns the time of the last release. The checks come after it, since they read /proc. */
static int64_t release_stopped(Pause *pause)
{
    g_autoptr(GPtrArray) released = g_ptr_array_new();
    for (unsigned i = 0; i < pause->tasks->len; i++)
        if (release(pause, pause->tasks->pdata[i]))
            g_ptr_array_add(released, pause->tasks->pdata[i]);
    int64_t end = clock_now();
    for (unsigned i = 0; i < released->len; i++)
        harm_check(released->pdata[i], pause->stats);
    return end;
}

static bool is_awaiting_interrupt(Task *task)
{
    return task_capture(task)->step == STEP_AWAIT_INTERRUPT;
}

static unsigned count_slow_threads(const Pause *pause)
{
    unsigned count = 0;
    for (unsigned i = 0; i < pause->tasks->len; i++)
        count += is_awaiting_interrupt(pause->tasks->pdata[i]);
    return count;
}

/* A thread in uninterruptible sleep may never stop, but it can be read from /proc instead. */
static bool is_any_slow_thread_awake(const Pause *pause)
{
    for (unsigned i = 0; i < pause->tasks->len; i++) {
        Task *task = pause->tasks->pdata[i];
        if (is_awaiting_interrupt(task) && task_reread_stat(task) && task->stat.state != 'D' &&
            !(task->stat.flags & TASK_FLAG_EXITING))
            return true;
    }
    return false;
}

/* A thread that died while attached blocks its parent's wait, or an exec, until the tracer exits.
 */
static bool is_any_lost(const Pause *pause)
{
    for (unsigned i = 0; i < pause->tasks->len; i++)
        if (task_tracee_state(pause->tasks->pdata[i]) == TRACEE_LOST)
            return true;
    return false;
}

static void finish_slow_threads(Pause *pause)
{
    int64_t start = clock_now(), last_stop = start;
    for (unsigned before = G_MAXUINT, awaited;; before = awaited) {
        advance_all(pause);
        release_stopped(pause);
        awaited = count_slow_threads(pause);
        int64_t now = clock_now();
        if (awaited < before)
            last_stop = now;
        bool gives_up_on_disk_waits = is_any_lost(pause) || now >= start + DISK_SLEEP_WAIT_NS;
        if (awaited == 0 || now >= wait_deadline(pause, start, last_stop) ||
            (gives_up_on_disk_waits && !is_any_slow_thread_awake(pause)))
            return;
        wait_for_news(pause, now + NEXT_STOP_WAIT_NS);
    }
}

/* For a thread that was attached, or refused that, and has not been released. */
static void settle_unreleased(Pause *pause, Task *task)
{
    Tracee *tracee = &task_capture(task)->tracee;
    bool refused = tracee->state == TRACEE_REFUSED, lost = tracee->state == TRACEE_LOST;
    tracee->state = TRACEE_DETACHED;
    stop_timer_close(&tracee->timer);
    if (task->status != TASK_IN_PAUSE)
        return;
    reading_give_up(task, refused ? STACK_NOT_TRACEABLE : STACK_NOT_STOPPED);
    if (!task_is_alive(task))
        return;
    pause->refused_count += refused || lost;
    task->process->has_other_tracer |= refused && pause->is_last_attempt;
}

void pause_end(Pause *pause)
{
    pause->has_ended = true;
    if (!pause->is_prepared)
        return;
    int64_t end = release_stopped(pause);
    pause->ended = pause->began ? end : 0;
    tracer_end(pause->tracer);
    for (unsigned i = 0; i < pause->tasks->len; i++)
        if (task_capture(pause->tasks->pdata[i])->step == STEP_AWAIT_TIMER_STOP)
            reading_give_up_stop(pause, pause->tasks->pdata[i]);
    if (tracer_must_exit(pause->tracer))
        finish_slow_threads(pause);
    pause->ended = pause->began ? MAX(pause->ended, pause->began) : 0;
    for (unsigned i = 0; i < pause->tasks->len; i++)
        if (task_tracee_state(pause->tasks->pdata[i]) != TRACEE_DETACHED)
            settle_unreleased(pause, pause->tasks->pdata[i]);
}

bool pause_await_samples(Pause *pause, Tracer *tracer)
{
    bool has_any = false;
    for (unsigned i = 0; i < pause->tasks->len; i++)
        has_any |= task_is_being_read(pause->tasks->pdata[i]);
    pause->tracer = tracer;
    await_answers(pause);
    for (unsigned i = 0; i < pause->tasks->len; i++)
        if (task_is_being_read(pause->tasks->pdata[i]))
            reading_give_up(pause->tasks->pdata[i], STACK_NOT_SAMPLED);
    return has_any;
}
