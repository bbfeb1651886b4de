#include "capture/reading.h"

#include "capture/safety.h"
#include "capture/sample_step.h"
#include "capture/step.h"
#include "capture/stop_step.h"

#define SLEEP_WAIT_NS (2 * NS_PER_MS)

void reading_begin(Pause *pause, Task *task)
{
    Method method = task_capture(task)->method;
    pause->stats->has_met_running |= task->state == THREAD_RUNNING;
    if (task->status != TASK_ASLEEP)
        task->status = TASK_UNREAD;
    if (method == METHOD_INTERRUPT)
        stop_step_begin_interrupt(pause, task);
    else if (method == METHOD_AWAIT_SLEEP)
        step_begin(pause, task, STEP_AWAIT_SLEEP);
    else if (method != METHOD_STOP_IN_USER_CODE || !stop_step_begin_timer(pause, task))
        sample_step_begin(pause, task);
}

void reading_give_up_stop(Pause *pause, Task *task)
{
    TaskCapture *capture = task_capture(task);
    stop_timer_disarm(&capture->tracee.timer);
    if (stop_step_poll(pause, task))
        return;
    step_finish(task);
    if (!pause->gave_up_at)
        pause->gave_up_at = clock_now();
    recheck_stop_signal(task);
    if (task->status == TASK_SAMPLED)
        managed_frames_read(task, READ_AFTER_SAMPLE);
    if (task->status == TASK_UNREAD && !pause->must_stop)
        sample_step_begin(pause, task);
}

static void await_sleep(Task *task)
{
    TaskCapture *capture = task_capture(task);
    if (!step_is_check_due(capture))
        return;
    if (clock_now() - capture->step_began > SLEEP_WAIT_NS)
        reading_give_up(task, STACK_NOT_SAFE_TO_STOP);
    else if (has_stopped_running(task))
        step_finish(task);
    capture->next_check = clock_now() + FIRST_CHECK_NS; /* its sleeps may be brief */
}

void reading_advance(Pause *pause, Task *task)
{
    TaskCapture *capture = task_capture(task);
    /* Any signal stops an attached thread, also one that was given up on. */
    bool may_stop =
        capture->tracee.state == TRACEE_ATTACHED || capture->step == STEP_AWAIT_INTERRUPT;
    if (may_stop && stop_step_poll(pause, task))
        return;
    if (capture->step == STEP_AWAIT_SAMPLE)
        sample_step_advance(pause, task);
    else if (capture->step == STEP_AWAIT_TIMER_STOP && stop_step_is_timer_overdue(pause, task))
        reading_give_up_stop(pause, task);
    else if (capture->step == STEP_AWAIT_SLEEP)
        await_sleep(task);
    else if (capture->step == STEP_AWAIT_EVENT)
        sample_step_retry(pause, task);
}

void reading_give_up(Task *task, StackEnd why)
{
    if (task_capture(task)->step == STEP_AWAIT_SAMPLE)
        one_shot_disarm(&task_capture(task)->shot);
    step_finish(task);
    task_refresh(task);
    if (task->status == TASK_UNREAD)
        task_record_failure(task, why);
    task->is_queued = why == STACK_NOT_SAMPLED;
}
