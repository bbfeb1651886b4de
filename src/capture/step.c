#include "capture/step.h"

#include "perf/access.h"
#include "process/task_kernel.h"

/* A thread on another CPU answers sooner than this thread could sleep and wake. */
#define SPIN_NS (50 * NS_PER_US)
#define MAX_CHECK_INTERVAL_NS NS_PER_MS
/*
 * A check preempts a thread on stackshot's own CPU. In a virtual machine a switch back to it can
 * take over 100 µs, so frequent checks would keep it from ever reaching its own code.
 */
#define SHARED_CPU_CHECK_NS (300 * NS_PER_US)
/* A thread that answers this late may have been queued for a CPU. */
#define QUEUED_DELAY_NS (100 * NS_PER_US)
#define REARM_DELAY_NS (2 * NS_PER_MS)

void step_begin(Pause *pause, Task *task, Step step)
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

void step_finish(Task *task)
{
    task_capture(task)->step = STEP_DONE;
}

bool step_is_check_due(TaskCapture *capture)
{
    int64_t now = clock_now();
    if (now < capture->next_check)
        return false;
    capture->next_check =
        now + CLAMP((now - capture->step_began) / 2, FIRST_CHECK_NS, MAX_CHECK_INTERVAL_NS);
    return true;
}

bool has_stopped_running(Task *task)
{
    task_quick_refresh(task);
    return task->status != TASK_UNREAD;
}

bool step_stays_in_kernel(TaskCapture *capture, int fd, int64_t silence_ns)
{
    uint64_t count = perf_event_count(fd);
    capture->cpu_ns_at_step = MIN(capture->cpu_ns_at_step, count);
    return count - capture->cpu_ns_at_step > (uint64_t)silence_ns;
}

void step_note_if_queued(const Pause *pause, Task *task, int64_t answered_at)
{
    int64_t asked_at = task_capture(task)->step_began;
    if (task->stat.cpu == pause->own_cpu)
        asked_at = MAX(asked_at, pause->yielded_at ? pause->yielded_at : answered_at);
    int64_t delay = answered_at - asked_at;
    task->is_queued |= delay > QUEUED_DELAY_NS && task_queued_since_refresh(task) > delay / 2;
}
