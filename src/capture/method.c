#include "capture/method.h"

#include "capture/safety.h"
#include "perf/access.h"

/*
 * A stop in user code would charge a short system call to the code after it. So a sample comes
 * first, unless the thread has under the first share of its CPU time in the kernel. With over the
 * second, the thread could seldom be stopped, and is not.
 */
#define NEGLIGIBLE_SYSTEM_SHARE 0.02
#define MAX_SYSTEM_SHARE 0.5
#define SMALL_SYSTEM_SHARE 0.1

enum {
    WINDOW_TICKS = 100,
    MIN_TICKS = 5,
};

/* Over the last second or so of the thread's CPU time; at first, over its whole life. */
static double system_share(Task *task)
{
    TaskCapture *capture = task_capture(task);
    uint64_t user = task->stat.own.user_ticks - capture->user_ticks;
    uint64_t system = task->stat.own.system_ticks - capture->system_ticks;
    double share = user + system >= MIN_TICKS ? (double)system / (double)(user + system) : -1;
    if (user + system >= WINDOW_TICKS) {
        capture->user_ticks = task->stat.own.user_ticks;
        capture->system_ticks = task->stat.own.system_ticks;
        capture->system_share = share;
    }
    return MAX(share, capture->system_share);
}

Method method_without_perf(Task *task, StopMode mode)
{
    bool may_interrupt =
        mode == STOP_ALL
            ? may_ever_attach(task)
            : mode == STOP_RUNNING &&
                  (task->process->tasks->len > 1 ? may_attach_unnoticed(task) : may_attach(task)) &&
                  !makes_long_transfers(task);
    return may_interrupt ? METHOD_INTERRUPT : METHOD_AWAIT_SLEEP;
}

Method method_choose(Task *task, StopMode mode, Need need)
{
    task_capture(task)->stop_signal = -1;
    if (mode == STOP_ALL && may_ever_attach(task) && !task->process->has_other_tracer)
        return METHOD_INTERRUPT;
    if (task->state != THREAD_RUNNING || perf_access() == PERF_ACCESS_NONE)
        return method_without_perf(task, mode);
    if (mode == STOP_NONE)
        return METHOD_SAMPLE_ONLY;
    if (need == NEED_HOLD)
        return stop_signal_of(task) ? METHOD_STOP_IN_USER_CODE : method_without_perf(task, mode);

    /* Its sample may turn out to need a stop too. */
    if (!task_capture(task)->has_read_mask)
        stop_signal_of(task);
    double share = system_share(task);
    bool is_wanted = task->needs_whole_stack || need >= NEED_LOCKS ||
                     (need == NEED_INSTANT && share < MAX_SYSTEM_SHARE);
    if (!is_wanted)
        return METHOD_SAMPLE;
    if (!stop_signal_of(task))
        return METHOD_SAMPLE_ONLY;
    return task_capture(task)->has_known_mask && share >= 0 && share < NEGLIGIBLE_SYSTEM_SHARE
               ? METHOD_STOP_IN_USER_CODE
               : METHOD_SAMPLE_THEN_STOP;
}

bool method_may_skip_call(Task *task)
{
    return system_share(task) < SMALL_SYSTEM_SHARE;
}

bool method_stops(Method method)
{
    return method == METHOD_SAMPLE_THEN_STOP || method == METHOD_STOP_IN_USER_CODE ||
           method == METHOD_INTERRUPT;
}
