#include "capture/reading.h"

#include <errno.h>

#include "capture/method.h"
#include "capture/safety.h"
#include "perf/access.h"
#include "process/task_kernel.h"

/* A thread on another CPU answers sooner than this thread could sleep and wake. */
#define SPIN_NS (50 * NS_PER_US)
/* How soon, and at least how often, to look whether a thread has fallen asleep instead. */
#define FIRST_CHECK_NS (80 * NS_PER_US)
#define MAX_CHECK_INTERVAL_NS NS_PER_MS
/*
 * A check preempts a thread on stackshot's own CPU. In a virtual machine a switch back to it can
 * take over 100 µs, so frequent checks would keep it from ever reaching its own code.
 */
#define SHARED_CPU_CHECK_NS (300 * NS_PER_US)
/* An event for user code that stays silent for this much CPU time shows a thread in the kernel. */
#define KERNEL_SILENCE_NS (100 * NS_PER_US)
#define SECOND_SILENCE_NS (30 * NS_PER_US)
#define HOLD_SILENCE_NS (2 * NS_PER_MS)
#define DEEP_SILENCE_NS (50 * NS_PER_MS)
/* A thread that answers this late may have been queued for a CPU. */
#define QUEUED_DELAY_NS (100 * NS_PER_US)
#define REARM_DELAY_NS (2 * NS_PER_MS)
#define REARM_BACKOFF 8
#define NEW_PROCESS_NS (50 * NS_PER_MS)
#define SLEEP_WAIT_NS (2 * NS_PER_MS)

static void begin_step(Pause *pause, Task *task, Step step)
{
    TaskCapture *capture = task_capture(task);
    capture->step = step;
    task->may_have_events = true;
    capture->step_began = clock_now();
    capture->next_check = capture->step_began + FIRST_CHECK_NS;
    capture->cpu_ns_at_step = UINT64_MAX;
    capture->was_silent = false;
    capture->rearm_at = capture->step_began + REARM_DELAY_NS;
    if (step != STEP_AWAIT_SLEEP && task->stat.cpu != pause->own_cpu)
        pause->spin_until = capture->step_began + SPIN_NS;
    else if (step == STEP_AWAIT_TIMER_STOP)
        capture->next_check = capture->step_began + SHARED_CPU_CHECK_NS;
}

static void finish(Task *task)
{
    task_capture(task)->step = STEP_DONE;
}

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

static bool begin_timer_stop(Pause *pause, Task *task)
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
    begin_step(pause, task, STEP_AWAIT_TIMER_STOP);
    return true;
}

static void begin_interrupt(Pause *pause, Task *task)
{
    task->asleep_at_attach = task->status == TASK_ASLEEP;
    if (attach(pause, task))
        begin_step(pause, task, STEP_AWAIT_INTERRUPT);
    else
        task->status = TASK_IN_PAUSE; /* pause_end deals with the refusal */
}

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

static void begin_sample(Pause *pause, Task *task)
{
    TaskCapture *capture = task_capture(task);
    capture->step = STEP_DONE;
    if (open_event(pause, task)) {
        managed_frames_read(task, READ_BEFORE_SAMPLE);
        one_shot_arm(&capture->shot);
        begin_step(pause, task, STEP_AWAIT_SAMPLE);
        return;
    }
    int code = errno;
    if (is_shortage(code) && is_any_sample_due(pause)) {
        begin_step(pause, task, STEP_AWAIT_EVENT);
        return;
    }
    /* The other errors are those of a thread that is exiting, or has just changed its user. */
    if (is_shortage(code))
        pause->stats->event_error = code;
    if (is_shortage(code) && !pause->has_ended &&
        method_without_perf(task, pause->mode) == METHOD_INTERRUPT) {
        begin_interrupt(pause, task);
        reading_interrupt(pause, task);
    } else {
        begin_step(pause, task, STEP_AWAIT_SLEEP);
    }
}

void reading_begin(Pause *pause, Task *task)
{
    Method method = task_capture(task)->method;
    pause->stats->has_met_running |= task->state == THREAD_RUNNING;
    if (task->status != TASK_ASLEEP)
        task->status = TASK_UNREAD;
    if (method == METHOD_INTERRUPT)
        begin_interrupt(pause, task);
    else if (method == METHOD_AWAIT_SLEEP)
        begin_step(pause, task, STEP_AWAIT_SLEEP);
    else if (method != METHOD_STOP_IN_USER_CODE || !begin_timer_stop(pause, task))
        begin_sample(pause, task);
}

/*
 * Both checks come after the attach. From then on a fatal signal stops the thread for its tracer
 * first, so the thread cannot begin to dump core between the check and the interrupt.
 */
void reading_interrupt(Pause *pause, Task *task)
{
    TaskCapture *capture = task_capture(task);
    if (capture->step != STEP_AWAIT_INTERRUPT || task->status == TASK_IN_PAUSE)
        return;
    bool has_woken =
        pause->mode != STOP_ALL && task->asleep_at_attach && !task_is_still_asleep(task);
    if (has_woken || is_dying(task)) {
        pause->gave_up_at = pause->gave_up_at ? pause->gave_up_at : clock_now();
        finish(task);
        task_refresh(task);
        if (task->status == TASK_UNREAD)
            task_record_failure(task, STACK_NOT_SAFE_TO_STOP);
        return;
    }
    pause->stats->interrupts += pause->mode != STOP_ALL && !task->asleep_at_attach;
    task->process->has_other_tracer = false;
    task->blocked_in_pause |= !task->asleep_at_attach;
    task->status = TASK_IN_PAUSE;
    begin_step(pause, task, STEP_AWAIT_INTERRUPT);
    if (!pause->began)
        pause->began = capture->step_began;
    tracer_interrupt(&capture->tracee);
    task->valid = (TimeRange){capture->step_began, INT64_MAX};
}

/* The checks thin out the longer the step has lasted. */
static bool is_check_due(TaskCapture *capture)
{
    int64_t now = clock_now();
    if (now < capture->next_check)
        return false;
    capture->next_check =
        now + CLAMP((now - capture->step_began) / 2, FIRST_CHECK_NS, MAX_CHECK_INTERVAL_NS);
    return true;
}

/* Whether /proc now shows the thread, or shows that it is gone. */
static bool has_stopped_running(Task *task)
{
    task_quick_refresh(task);
    return task->status != TASK_UNREAD;
}

/* The event's count tells a thread that is in the kernel from one that is queued for a CPU. */
static bool stays_in_kernel(TaskCapture *capture, int fd, int64_t silence_ns)
{
    uint64_t count = perf_event_count(fd);
    capture->cpu_ns_at_step = MIN(capture->cpu_ns_at_step, count);
    return count - capture->cpu_ns_at_step > (uint64_t)silence_ns;
}

/* A thread that stackshot itself pushed off its CPU does not count as queued for that time. */
static void note_if_queued(const Pause *pause, Task *task, int64_t answered_at)
{
    int64_t asked_at = task_capture(task)->step_began;
    if (task->stat.cpu == pause->own_cpu)
        asked_at = MAX(asked_at, pause->yielded_at ? pause->yielded_at : answered_at);
    int64_t delay = answered_at - asked_at;
    task->is_queued |= delay > QUEUED_DELAY_NS && task_queued_since_refresh(task) > delay / 2;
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
    return confirm_signal_mask(task) && begin_timer_stop(pause, task);
}

static void take_sample(Pause *pause, Task *task, OneShotSample sample)
{
    Method method = task_capture(task)->method;
    bool is_wanted = method == METHOD_SAMPLE_THEN_STOP ||
                     (method == METHOD_SAMPLE && lacks_frames(task, &sample.stack));
    note_if_queued(pause, task, sample.time);
    task_record_sample(task, sample);
    finish(task);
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
        begin_timer_stop(pause, task);
}

/*
 * One silence is not enough. A virtual CPU that its host did not run counts time too, and stackshot
 * may have been preempted since it looked for the sample.
 */
static bool is_hidden_in_kernel(TaskCapture *capture)
{
    if (!stays_in_kernel(capture, capture->shot.fd,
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

static void await_sample(Pause *pause, Task *task)
{
    TaskCapture *capture = task_capture(task);
    OneShotSample sample;
    /* The thread runs on within microseconds, so its frames are read before the sample is copied.
     */
    bool has_come = perf_ring_unread_size(&capture->shot.ring) > 0;
    managed_frames_read(task, READ_AROUND_SAMPLE);
    if (has_come && one_shot_take(&capture->shot, &sample)) {
        take_sample(pause, task, sample);
    } else if (!is_check_due(capture)) {
        return;
    } else if (has_stopped_running(task)) {
        one_shot_disarm(&capture->shot);
        finish(task);
    } else if (capture->shot.is_dead) {
        begin_sample(pause, task);
    } else if (perf_access() == PERF_ACCESS_USER_ONLY && is_hidden_in_kernel(capture)) {
        /* Its timer would go on firing every 10 µs, and the sample would be of some later place. */
        one_shot_disarm(&capture->shot);
        pause->stats->hidden_in_kernel++;
        begin_step(pause, task, STEP_AWAIT_SLEEP);
    } else if (clock_now() > capture->rearm_at) {
        rearm(capture);
    } else if (task->last_switch == LAST_SWITCH_UNKNOWN && (!pause->began || pause->has_ended)) {
        task_find_last_switch(task);
    }
}

/* Returns whether the thread has stopped or is gone, and then its reading is done. */
static bool poll_stop(Pause *pause, Task *task)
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
    finish(task);
    if (tracee->state == TRACEE_STOPPED && task->status != TASK_SAMPLED)
        note_if_queued(pause, task, now);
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

void reading_give_up_stop(Pause *pause, Task *task)
{
    TaskCapture *capture = task_capture(task);
    stop_timer_disarm(&capture->tracee.timer);
    if (poll_stop(pause, task))
        return;
    finish(task);
    if (!pause->gave_up_at)
        pause->gave_up_at = clock_now();
    recheck_stop_signal(task);
    if (task->status == TASK_SAMPLED)
        managed_frames_read(task, READ_AFTER_SAMPLE);
    if (task->status == TASK_UNREAD && !pause->must_stop)
        begin_sample(pause, task);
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
        return stays_in_kernel(capture, timer->fd, HOLD_SILENCE_NS);
    if (pause->began || !has_deep_stack(task))
        return stays_in_kernel(capture, timer->fd, KERNEL_SILENCE_NS);
    if (capture->was_silent)
        return stays_in_kernel(capture, timer->fd, DEEP_SILENCE_NS);
    capture->was_silent = stays_in_kernel(capture, timer->fd, HOLD_SILENCE_NS);
    if (capture->was_silent)
        stop_timer_slow_down(timer);
    return false;
}

static void await_timer_stop(Pause *pause, Task *task)
{
    TaskCapture *capture = task_capture(task);
    if (!is_check_due(capture))
        return;
    /* With a sample in hand, a refresh would only replace it with where the thread went later. */
    bool is_asleep = task->status == TASK_SAMPLED
                         ? task_reread_stat(task) && task->stat.state != 'R'
                         : has_stopped_running(task);
    if (is_asleep || is_silent_too_long(pause, task))
        reading_give_up_stop(pause, task);
}

static void await_sleep(Task *task)
{
    TaskCapture *capture = task_capture(task);
    if (!is_check_due(capture))
        return;
    if (clock_now() - capture->step_began > SLEEP_WAIT_NS)
        reading_give_up(task, STACK_NOT_SAFE_TO_STOP);
    else if (has_stopped_running(task))
        finish(task);
    capture->next_check = clock_now() + FIRST_CHECK_NS; /* its sleeps may be brief */
}

void reading_advance(Pause *pause, Task *task)
{
    TaskCapture *capture = task_capture(task);
    /* Any signal stops an attached thread, also one that was given up on. */
    bool may_stop =
        capture->tracee.state == TRACEE_ATTACHED || capture->step == STEP_AWAIT_INTERRUPT;
    if (may_stop && poll_stop(pause, task))
        return;
    if (capture->step == STEP_AWAIT_SAMPLE)
        await_sample(pause, task);
    else if (capture->step == STEP_AWAIT_TIMER_STOP)
        await_timer_stop(pause, task);
    else if (capture->step == STEP_AWAIT_SLEEP)
        await_sleep(task);
    else if (capture->step == STEP_AWAIT_EVENT &&
             (!is_any_sample_due(pause) || is_check_due(capture)))
        begin_sample(pause, task);
}

void reading_give_up(Task *task, StackEnd why)
{
    if (task_capture(task)->step == STEP_AWAIT_SAMPLE)
        one_shot_disarm(&task_capture(task)->shot);
    finish(task);
    task_refresh(task);
    if (task->status == TASK_UNREAD)
        task_record_failure(task, why);
    task->is_queued = why == STACK_NOT_SAMPLED;
}
