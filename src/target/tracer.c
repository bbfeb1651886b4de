#include "target/tracer.h"

#include <setjmp.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "target/clock.h"
#include "target/stopped_call.h"

#define WATCHDOG_SIGNAL SIGRTMIN
#define WATCHDOG_TICK_NS (2 * NS_PER_MS)
#define SPIN_NS (30 * NS_PER_US)

struct Tracer {
    timer_t watchdog;
    bool has_watchdog;
    unsigned attached;
    int64_t spin_until;
};

/*
 * An attach waits for any exec in that process, and the exec waits for us if we trace one of
 * the threads that it kills. The kernel restarts the attach after a signal, so the watchdog's
 * handler has to jump out of it. Two ticks tell a blocked attach from a passing one.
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
    sigset_t suspending, usual;
    sigemptyset(&suspending);
    sigaddset(&suspending, SIGTSTP);
    sigaddset(&suspending, SIGTTIN);
    sigaddset(&suspending, SIGTTOU);
    pthread_sigmask(SIG_BLOCK, &suspending, &usual);
    return usual;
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
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = WATCHDOG_SIGNAL};
    event._sigev_un._tid = gettid();
    tracer->has_watchdog = timer_create(CLOCK_MONOTONIC, &event, &tracer->watchdog) == 0;
    return tracer;
}

void tracer_free(Tracer *tracer)
{
    if (tracer->has_watchdog)
        timer_delete(tracer->watchdog);
    g_free(tracer);
}

bool tracer_is_spent(const Tracer *tracer)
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
    /* After an escape there is no telling whether it worked, so it counts until it fails. */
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
    tracer->spin_until = 0;
}

void tracer_interrupt(Tracee *tracee)
{
    if (ptrace(PTRACE_INTERRUPT, tracee->tid, NULL, NULL) < 0)
        tracee->state = TRACEE_LOST;
}

void tracer_poll(Tracee *tracee)
{
    /*
     * WNOWAIT leaves a signal with its thread, even if stackshot is killed now, and leaves an
     * exit status for the real parent.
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
    tracee->signal = is_event ? 0 : signal;
    tracee->job_stopped = is_event && signal != SIGTRAP;
    tracee->state = stopped_call_read(tracee) ? TRACEE_STOPPED : TRACEE_LOST;
}

void tracer_wait(Tracer *tracer, int64_t deadline)
{
    /* A thread on another processor stops sooner than we could sleep and wake. */
    int64_t now = clock_now();
    if (!tracer->spin_until)
        tracer->spin_until = now + SPIN_NS;
    if (now < tracer->spin_until)
        return;
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    struct timespec timeout = clock_timespec(deadline - now);
    sigtimedwait(&signals, NULL, &timeout);
}

void tracer_release(Tracer *tracer, Tracee *tracee)
{
    stopped_call_resume(tracee);
    bool detached = ptrace(PTRACE_DETACH, tracee->tid, NULL, (long)tracee->signal) == 0;
    tracer->attached -= detached;
    tracee->state = detached ? TRACEE_DETACHED : TRACEE_LOST;
}
