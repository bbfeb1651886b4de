#include "perf/stop_timer.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/units.h"
#include "perf/event.h"

#define SLOW_PERIOD_NS (500 * NS_PER_US)

static bool open_timer(StopTimer *timer, pid_t tid, int signal)
{
    struct perf_event_attr attributes = perf_event_timer();
    attributes.exclude_kernel = true;
    *timer = (StopTimer){perf_event_open(&attributes, tid, -1), signal, false};
    /* O_ASYNC comes last: before F_SETSIG it would send SIGIO, which kills. */
    return timer->fd >= 0 &&
           fcntl(timer->fd, F_SETOWN_EX, &(struct f_owner_ex){F_OWNER_TID, tid}) == 0 &&
           fcntl(timer->fd, F_SETSIG, signal) == 0 && fcntl(timer->fd, F_SETFL, O_ASYNC) == 0;
}

bool stop_timer_arm(StopTimer *timer, pid_t tid, int signal)
{
    if (timer->signal != signal || timer->is_spent)
        stop_timer_close(timer);
    if ((timer->fd >= 0 || open_timer(timer, tid, signal)) &&
        ioctl(timer->fd, PERF_EVENT_IOC_REFRESH, 1) == 0)
        return true;
    stop_timer_close(timer);
    return false;
}

void stop_timer_slow_down(StopTimer *timer)
{
    timer->is_spent = true;
    ioctl(timer->fd, PERF_EVENT_IOC_PERIOD, &(uint64_t){SLOW_PERIOD_NS});
}

/* With PERF_EVENT_IOC_DISABLE, the kernel returns once the event is off on the thread's CPU. */
void stop_timer_disarm(StopTimer *timer)
{
    timer->is_spent = true;
    ioctl(timer->fd, PERF_EVENT_IOC_DISABLE, 0);
}

void stop_timer_close(StopTimer *timer)
{
    if (timer->fd >= 0)
        close(timer->fd);
    *timer = STOP_TIMER_CLOSED;
}

/*
 * No signal from kill(2), a terminal or a socket has one of the POLL_ codes. si_fd is not compared,
 * since a thread can be preempted with the signal of an earlier timer still pending.
 */
bool stop_timer_sent(const StopTimer *timer, const siginfo_t *info)
{
    return info->si_signo == timer->signal &&
           (info->si_code == POLL_IN || info->si_code == POLL_HUP);
}
