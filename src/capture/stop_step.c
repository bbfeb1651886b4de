#include "capture/stop_step.h"

#include "capture/safety.h"
#include "capture/step.h"

/* In place of KERNEL_SILENCE_NS, where a sample would not do. */
#define HOLD_SILENCE_NS (2 * NS_PER_MS)
#define DEEP_SILENCE_NS (50 * NS_PER_MS)

static bool attach(Pause *pause, Task *task)
{
    Tracee *tracee = task_as_tracee(task);
    if (tracee->state == TRACEE_ATTACHED)
        return true;
    if (!pause->is_prepared)
        tracer_begin(pause->tracer);
    pause->is_prepared = true;
    tracer_attach(pause->tracer, tracee);
    return tracee->state == TRACEE_ATTACHED;
}

static bool has_deep_stack(const Task *task)
{
    return task->needs_whole_stack ||
           (task->status == TASK_SAMPLED && task->stack.size == ONE_SHOT_STACK_SIZE);
}

bool stop_step_begin_timer(Pause *pause, Task *task)
{
    Tracee *tracee = &task_capture(task)->tracee;
    if (pause->has_ended || (pause->gave_up_at && !pause->must_stop) || !stop_signal_of(task))
        return false;
    if (!attach(pause, task)) {
        tracee->state = TRACEE_DETACHED;
        return false;
    }
    if (!stop_timer_arm(&tracee->timer, task->tid, stop_signal_of(task))) {
        pause->gave_up_at = clock_now();
        return false;
    }
    task->asleep_at_attach = false;
    pause->awaits_deep_stack |= !pause->must_stop && has_deep_stack(task);
    step_begin(pause, task, STEP_AWAIT_TIMER_STOP);
    return true;
}

/*
 * The host of a virtual CPU can cause a silence too. So where only a stop gives the whole stack,
 * and no other thread is kept waiting, stackshot waits longer, with a timer that costs less.
 */
static bool is_silent_too_long(const Pause *pause, Task *task)
{
    TaskCapture *capture = task_capture(task);
    StopTimer *timer = &capture->tracee.timer;
    if (pause->must_stop)
        return step_stays_in_kernel(capture, timer->fd, HOLD_SILENCE_NS);
    if (pause->began || !has_deep_stack(task))
        return step_stays_in_kernel(capture, timer->fd, KERNEL_SILENCE_NS);
    if (capture->was_silent)
        return step_stays_in_kernel(capture, timer->fd, DEEP_SILENCE_NS);
    capture->was_silent = step_stays_in_kernel(capture, timer->fd, HOLD_SILENCE_NS);
    if (capture->was_silent)
        stop_timer_slow_down(timer);
    return false;
}

bool stop_step_is_timer_overdue(const Pause *pause, Task *task)
{
    if (!step_is_check_due(task_capture(task)))
        return false;
    /* With a sample in hand, a refresh would only replace it with where the thread went later. */
    bool is_asleep = task->status == TASK_SAMPLED
                         ? task_reread_stat(task) && task->stat.state != 'R'
                         : has_stopped_running(task);
    return is_asleep || is_silent_too_long(pause, task);
}

void stop_step_begin_interrupt(Pause *pause, Task *task)
{
    task->asleep_at_attach = task->status == TASK_ASLEEP;
    if (attach(pause, task))
        step_begin(pause, task, STEP_AWAIT_INTERRUPT);
    else
        task->status = TASK_IN_PAUSE; /* pause_end deals with the refusal */
}

/*
 * Both checks come after the attach. From then on a fatal signal stops the thread for its tracer
 * first, so the thread cannot begin to dump core between the check and the interrupt.
 */
void stop_step_interrupt(Pause *pause, Task *task)
{
    TaskCapture *capture = task_capture(task);
    if (capture->step != STEP_AWAIT_INTERRUPT || task->status == TASK_IN_PAUSE)
        return;
    bool has_woken =
        pause->mode != STOP_ALL && task->asleep_at_attach && !task_is_still_asleep(task);
    if (has_woken || is_dying(task)) {
        pause->gave_up_at = pause->gave_up_at ? pause->gave_up_at : clock_now();
        step_finish(task);
        task_refresh(task);
        if (task->status == TASK_UNREAD)
            task_record_failure(task, STACK_NOT_SAFE_TO_STOP);
        return;
    }
    pause->stats->interrupts += pause->mode != STOP_ALL && !task->asleep_at_attach;
    task->process->has_other_tracer = false;
    task->blocked_in_pause |= !task->asleep_at_attach;
    task->status = TASK_IN_PAUSE;
    step_begin(pause, task, STEP_AWAIT_INTERRUPT);
    if (!pause->began)
        pause->began = capture->step_began;
    tracer_interrupt(&capture->tracee);
    task->valid = (TimeRange){capture->step_began, INT64_MAX};
}

bool stop_step_poll(Pause *pause, Task *task)
{
    TaskCapture *capture = task_capture(task);
    Tracee *tracee = &capture->tracee;
    bool was_interrupted = capture->step == STEP_AWAIT_INTERRUPT;
    int64_t now = clock_now();
    if (tracee->state == TRACEE_ATTACHED)
        tracer_poll(tracee);
    if (tracee->state == TRACEE_ATTACHED)
        return false;
    if (capture->step == STEP_AWAIT_SAMPLE)
        one_shot_disarm(&capture->shot);
    if (tracee->state != TRACEE_STOPPED || !tracee->by_timer)
        stop_timer_close(&tracee->timer);
    step_finish(task);
    if (tracee->state == TRACEE_STOPPED && task->status != TASK_SAMPLED)
        step_note_if_queued(pause, task, now);
    task->status = TASK_IN_PAUSE;
    if (tracee->state == TRACEE_STOPPED) {
        /* A timer stops a running thread at once, and a queued one when it gets a CPU. */
        if (!pause->began)
            pause->began = MAX(capture->step_began, now - FIRST_CHECK_NS);
        task_record_stop(task);
        task->valid = (TimeRange){was_interrupted ? capture->step_began : now, INT64_MAX};
    }
    return true;
}
