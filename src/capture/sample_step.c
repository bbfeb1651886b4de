#include "capture/sample_step.h"

#include <errno.h>

#include "capture/safety.h"
#include "capture/step.h"
#include "capture/stop_step.h"
#include "perf/access.h"
#include "process/task_kernel.h"

#define SECOND_SILENCE_NS (30 * NS_PER_US)
#define REARM_BACKOFF 8
#define NEW_PROCESS_NS (50 * NS_PER_MS)

static void close_idle_events(const Pause *pause)
{
    for (unsigned p = 0; p < pause->processes->len; p++) {
        const Process *process = pause->processes->pdata[p];
        for (unsigned t = 0; t < process->tasks->len; t++)
            task_close_events(process->tasks->pdata[t]);
    }
}

static bool is_shortage(int code)
{
    return code == ENOMEM || code == EMFILE || code == ENFILE;
}

static bool try_open_event(Task *task)
{
    OneShot *shot = &task_capture(task)->shot;
    if (!one_shot_open(shot, task->tid, task->process->arch, task->process->has_frame_chain))
        return false;
    if (procfs_may_keep(shot->fd))
        return true;
    one_shot_close(shot);
    errno = EMFILE;
    return false;
}

/* False, with errno set, on failure. */
static bool open_event(const Pause *pause, Task *task)
{
    OneShot *shot = &task_capture(task)->shot;
    if (shot->is_dead || shot->arch != task->process->arch ||
        shot->has_chain != task->process->has_frame_chain) /* after an exec */
        one_shot_close(shot);
    if (shot->fd >= 0 || try_open_event(task))
        return true;
    if (!is_shortage(errno))
        return false;
    close_idle_events(pause);
    return try_open_event(task);
}

static bool is_any_sample_due(const Pause *pause)
{
    for (unsigned i = 0; i < pause->tasks->len; i++)
        if (task_capture(pause->tasks->pdata[i])->step == STEP_AWAIT_SAMPLE)
            return true;
    return false;
}

void sample_step_begin(Pause *pause, Task *task)
{
    TaskCapture *capture = task_capture(task);
    capture->step = STEP_DONE;
    if (open_event(pause, task)) {
        managed_frames_read(task, READ_BEFORE_SAMPLE);
        one_shot_arm(&capture->shot);
        step_begin(pause, task, STEP_AWAIT_SAMPLE);
        return;
    }
    int code = errno;
    if (is_shortage(code) && is_any_sample_due(pause)) {
        step_begin(pause, task, STEP_AWAIT_EVENT);
        return;
    }
    /* The other errors are those of a thread that is exiting, or has just changed its user. */
    if (is_shortage(code))
        pause->stats->event_error = code;
    if (is_shortage(code) && !pause->has_ended &&
        method_without_perf(task, pause->mode) == METHOD_INTERRUPT) {
        stop_step_begin_interrupt(pause, task);
        stop_step_interrupt(pause, task);
    } else {
        step_begin(pause, task, STEP_AWAIT_SLEEP);
    }
}

void sample_step_retry(Pause *pause, Task *task)
{
    if (!is_any_sample_due(pause) || step_is_check_due(task_capture(task)))
        sample_step_begin(pause, task);
}

/*
 * A copy ends early at a page that was never touched. Many a main stack has one between its frames
 * and its arguments, so there a stop waits until unwinding shows the need. A thread's first
 * snapshot cannot wait, unless the process is so new that a debugger may be about to attach.
 */
static bool lacks_frames(const Task *task, const StackCopy *stack)
{
    uint64_t top = memory_map_stack_top(task->process->map, stack->address);
    bool may_end_at_gap = task->tid == task->process->pid && stack->size < ONE_SHOT_STACK_SIZE &&
                          top > stack->address + stack->size;
    return stack_copy_is_partial(stack, task->process, task->tid) &&
           (!may_end_at_gap || (!task->user_data && procfs_age_ns(&task->stat) > NEW_PROCESS_NS));
}

static bool stop_after_sample(Pause *pause, Task *task)
{
    return confirm_signal_mask(task) && stop_step_begin_timer(pause, task);
}

static void take_sample(Pause *pause, Task *task, OneShotSample sample)
{
    Method method = task_capture(task)->method;
    bool is_wanted = method == METHOD_SAMPLE_THEN_STOP ||
                     (method == METHOD_SAMPLE && lacks_frames(task, &sample.stack));
    step_note_if_queued(pause, task, sample.time);
    task_record_sample(task, sample);
    step_finish(task);
    bool is_in_call = task->call.number != NO_SYSCALL;
    if (task->unreadable != STACK_COMPLETE ||
        (is_wanted && !is_in_call && stop_after_sample(pause, task)))
        return;
    managed_frames_read(task, READ_AFTER_SAMPLE);
    if (task->managed.state != MANAGED_TORN || method == METHOD_SAMPLE_ONLY)
        return;
    /* Inside a call the thread may have another signal mask, so that is not read there. */
    if (!is_in_call)
        stop_after_sample(pause, task);
    else if (task_capture(task)->has_known_mask && method_may_skip_call(task))
        stop_step_begin_timer(pause, task);
}

/*
 * One silence is not enough. A virtual CPU that its host did not run counts time too, and stackshot
 * may have been preempted since it looked for the sample.
 */
static bool is_hidden_in_kernel(TaskCapture *capture)
{
    if (!step_stays_in_kernel(capture, capture->shot.fd,
                              capture->was_silent ? SECOND_SILENCE_NS : KERNEL_SILENCE_NS))
        return false;
    if (capture->was_silent)
        return true;
    capture->was_silent = true;
    capture->cpu_ns_at_step = perf_event_count(capture->shot.fd);
    capture->next_check = clock_now() + 2 * SECOND_SILENCE_NS;
    return false;
}

/*
 * The kernel disables an event some time after its sample. If that CPU's host did not run it
 * meanwhile, this may have undone the next arming, and that can happen again.
 */
static void rearm(TaskCapture *capture)
{
    one_shot_disarm(&capture->shot);
    one_shot_arm(&capture->shot);
    capture->rearm_at += REARM_BACKOFF * (clock_now() - capture->step_began);
}

void sample_step_advance(Pause *pause, Task *task)
{
    TaskCapture *capture = task_capture(task);
    OneShotSample sample;
    /* The thread runs on within microseconds, so its frames are read before the copy. */
    bool has_come = perf_ring_unread_size(&capture->shot.ring) > 0;
    managed_frames_read(task, READ_AROUND_SAMPLE);
    if (has_come && one_shot_take(&capture->shot, &sample)) {
        take_sample(pause, task, sample);
    } else if (!step_is_check_due(capture)) {
        return;
    } else if (has_stopped_running(task)) {
        one_shot_disarm(&capture->shot);
        step_finish(task);
    } else if (capture->shot.is_dead) {
        sample_step_begin(pause, task);
    } else if (perf_access() == PERF_ACCESS_USER_ONLY && is_hidden_in_kernel(capture)) {
        /* Its timer would go on firing every 10 µs, and the sample would be of some later place. */
        one_shot_disarm(&capture->shot);
        pause->stats->hidden_in_kernel++;
        step_begin(pause, task, STEP_AWAIT_SLEEP);
    } else if (clock_now() > capture->rearm_at) {
        rearm(capture);
    } else if (task->last_switch == LAST_SWITCH_UNKNOWN && (!pause->began || pause->has_ended)) {
        task_find_last_switch(task);
    }
}
