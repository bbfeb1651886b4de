#include "capture/tracer.h"

#include <errno.h>

#include <setjmp.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "capture/stopped_call.h"

#define WATCHDOG_SIGNAL SIGRTMIN
#define WATCHDOG_TICK_NS (2 * NS_PER_MS)

struct Tracer {
    timer_t watchdog;
    bool has_watchdog;
    unsigned attached;
    int sigchld_fd;
};

/*
 * PTRACE_SEIZE waits for any exec in the process, and the exec waits for us if we trace one of the
 * threads that it kills: a deadlock. The kernel restarts PTRACE_SEIZE after a signal
 * (ERESTARTNOINTR), so the watchdog's handler has to siglongjmp out of it. The handler waits for a
 * second tick, since the first may land in an attach that is not blocked.
 */
static _Thread_local sigjmp_buf attach_escape;
static _Thread_local volatile sig_atomic_t ticks_left_to_attach;

static void on_watchdog_tick(int signal G_GNUC_UNUSED)
{
    if (ticks_left_to_attach > 0 && --ticks_left_to_attach == 0)
        siglongjmp(attach_escape, 1);
}

sigset_t tracer_block_suspension(void)
{
    sigset_t suspending, old_mask;
    sigemptyset(&suspending);
    sigaddset(&suspending, SIGTSTP);
    sigaddset(&suspending, SIGTTIN);
    sigaddset(&suspending, SIGTTOU);
    pthread_sigmask(SIG_BLOCK, &suspending, &old_mask);
    return old_mask;
}

Tracer *tracer_new(void)
{
    struct sigaction action = {.sa_handler = on_watchdog_tick, .sa_flags = SA_NODEFER | SA_RESTART};
    sigaction(WATCHDOG_SIGNAL, &action, NULL);
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, WATCHDOG_SIGNAL);
    pthread_sigmask(SIG_UNBLOCK, &signals, NULL);

    Tracer *tracer = g_new0(Tracer, 1);
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    tracer->sigchld_fd = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = WATCHDOG_SIGNAL};
    event._sigev_un._tid = gettid();
    tracer->has_watchdog = timer_create(CLOCK_MONOTONIC, &event, &tracer->watchdog) == 0;
    return tracer;
}

void tracer_free(Tracer *tracer)
{
    if (tracer->has_watchdog)
        timer_delete(tracer->watchdog);
    if (tracer->sigchld_fd >= 0)
        close(tracer->sigchld_fd);
    g_free(tracer);
}

bool tracer_must_exit(const Tracer *tracer)
{
    return tracer->attached > 0;
}

static void set_watchdog(Tracer *tracer, int64_t tick_ns)
{
    struct itimerspec setting = {clock_timespec(tick_ns), clock_timespec(tick_ns)};
    if (tracer->has_watchdog)
        timer_settime(tracer->watchdog, 0, &setting, NULL);
}

void tracer_begin(Tracer *tracer)
{
    set_watchdog(tracer, WATCHDOG_TICK_NS);
}

void tracer_end(Tracer *tracer)
{
    set_watchdog(tracer, 0);
}

void tracer_attach(Tracer *tracer, Tracee *tracee)
{
    /* After a siglongjmp the result is unknown, so the attach counts unless it is seen to fail. */
    tracer->attached++;
    tracee->state = TRACEE_REFUSED;
    if (sigsetjmp(attach_escape, 0))
        return;
    ticks_left_to_attach = 2;
    long result = ptrace(PTRACE_SEIZE, tracee->tid, NULL, NULL);
    ticks_left_to_attach = 0;
    if (result == 0)
        tracee->state = TRACEE_ATTACHED;
    else
        tracer->attached--;
}

void tracer_interrupt(Tracee *tracee)
{
    if (ptrace(PTRACE_INTERRUPT, tracee->tid, NULL, NULL) < 0)
        tracee->state = TRACEE_LOST;
}

static bool is_timer_signal(const Tracee *tracee, int signal)
{
    siginfo_t info;
    return tracee->timer.fd >= 0 && signal == tracee->timer.signal &&
           ptrace(PTRACE_GETSIGINFO, tracee->tid, NULL, &info) == 0 &&
           stop_timer_sent(&tracee->timer, &info);
}

void tracer_poll(Tracee *tracee)
{
    /*
     * WNOWAIT leaves a signal with its thread, even if stackshot is killed now, and leaves an exit
     * status for the real parent.
     */
    siginfo_t info = {0};
    int options = WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL;
    bool ours = waitid(P_PID, (id_t)tracee->tid, &info, options) == 0;
    if (ours && info.si_pid == 0)
        return;
    if (!ours || info.si_code != CLD_TRAPPED) {
        tracee->state = TRACEE_LOST;
        return;
    }
    int signal = info.si_status & 0xff;
    bool is_event = info.si_status >> 8 == PTRACE_EVENT_STOP;
    tracee->by_timer = !is_event && is_timer_signal(tracee, signal);
    tracee->signal = is_event || tracee->by_timer ? 0 : signal;
    tracee->job_stopped = is_event && signal != SIGTRAP;
    tracee->state = stopped_call_read(tracee) ? TRACEE_STOPPED : TRACEE_LOST;
}

void tracer_wait(Tracer *tracer, GArray *fds, int64_t deadline)
{
    g_autoptr(GArray) all =
        fds ? g_array_ref(fds) : g_array_new(false, false, sizeof(struct pollfd));
    g_array_append_vals(all, &(struct pollfd){.fd = tracer->sigchld_fd, .events = POLLIN}, 1);
    struct timespec timeout = clock_timespec(deadline - clock_now());
    ppoll((struct pollfd *)all->data, all->len, &timeout, NULL);
    struct signalfd_siginfo info;
    if (g_array_index(all, struct pollfd, all->len - 1).revents)
        while (read(tracer->sigchld_fd, &info, sizeof info) < 0 && errno == EINTR)
            continue;
    g_array_set_size(all, all->len - 1);
}

void tracer_release(Tracer *tracer, Tracee *tracee)
{
    stopped_call_resume(tracee);
    bool detached = ptrace(PTRACE_DETACH, tracee->tid, NULL, (long)tracee->signal) == 0;
    tracer->attached -= detached;
    tracee->state = detached ? TRACEE_DETACHED : TRACEE_LOST;
}
