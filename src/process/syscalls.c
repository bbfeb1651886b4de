#include "process/syscalls.h"

#include <errno.h>
#include <glib.h>
#include <sys/socket.h>

/* After a stop these calls go on waiting, with any deadline unchanged. */
static const char *const resumed_exactly[] = {
    "clock_nanosleep",
    "fcntl",
    "flock",
    "futex",
    "futex_wait",
    "futex_waitv",
    "mq_timedreceive",
    "mq_timedsend",
    "msgrcv",
    "msgsnd",
    "nanosleep",
    "pause",
    "poll",
    "ppoll",
    "pselect6",
    "restart_syscall",
    "rt_sigsuspend",
    "select",
    "semop",
    "wait4",
    "waitid",
    NULL,
};

/* These may return a short count. On a socket with a timeout, they also fail with EINTR. */
static const char *const transfers[] = {
    "read",   "readv",    "preadv2",      "recvfrom",       "recvmsg",    "recvmmsg", "write",
    "writev", "pwritev2", "sendto",       "sendmsg",        "sendmmsg",   "sendfile", "splice",
    "tee",    "vmsplice", "io_getevents", "io_uring_enter", "socketcall", NULL,
};

/* The calls that fail with EINTR after a stop, as signal(7) describes. */
static const char *const interrupted_by_stops[] = {
    "epoll_wait", "epoll_pwait", "epoll_pwait2", "rt_sigtimedwait",
    "semtimedop", "semop",       "accept",       "accept4",
    "connect",    "ipc",         NULL,
};

/* When these return 0, they have done nothing. */
static const char *const idle_at_zero[] = {"sched_yield", "wait4", NULL};

static const struct {
    const char *name;
    unsigned argument;
    bool in_milliseconds;
} timeouts[] = {
    {"poll", 2, true},          {"ppoll", 2, false},           {"select", 4, false},
    {"pselect6", 4, false},     {"epoll_wait", 3, true},       {"epoll_pwait", 3, true},
    {"epoll_pwait2", 3, false}, {"rt_sigtimedwait", 2, false}, {"semtimedop", 3, false},
};

bool syscall_is(const Arch *arch, const Syscall *call, const char *name)
{
    return g_strcmp0(arch->syscall_name(call->number), name) == 0;
}

/*
 * ERESTARTNOINTR comes from a wait for a priority-inheritance futex, but also from a fork that
 * never slept, so it counts only for futex.
 */
bool syscall_will_restart(const Arch *arch, const Syscall *call, long result)
{
    return result == -ERESTARTSYS || result == -ERESTARTNOHAND ||
           result == -ERESTART_RESTARTBLOCK ||
           (result == -ERESTARTNOINTR && syscall_is(arch, call, "futex"));
}

static bool is_listed(const char *const *names, const Arch *arch, const Syscall *call)
{
    const char *name = arch->syscall_name(call->number);
    return name && g_strv_contains(names, name);
}

bool syscall_timeout(const Arch *arch, const Syscall *call, Timeout *timeout)
{
    for (size_t i = 0; i < G_N_ELEMENTS(timeouts); i++) {
        if (syscall_is(arch, call, timeouts[i].name)) {
            *timeout = (Timeout){call->args[timeouts[i].argument], timeouts[i].in_milliseconds};
            return true;
        }
    }
    return false;
}

bool syscall_resumes_exactly(const Arch *arch, const Syscall *call)
{
    if (is_listed(resumed_exactly, arch, call))
        return true;
    /* A restart begins the timeout again, which matters only if the call has a timeout. */
    Timeout timeout;
    return syscall_timeout(arch, call, &timeout) &&
           (timeout.in_milliseconds ? (int32_t)timeout.value < 0 : timeout.value == 0);
}

bool syscall_may_be_cut_short(const Arch *arch, const Syscall *call)
{
    return is_listed(transfers, arch, call);
}

bool syscall_restarts_cleanly(const Arch *arch, const Syscall *call)
{
    static const char *const reads[] = {"read", "readv", NULL};
    if (syscall_is(arch, call, "recvfrom"))
        return !(call->args[3] & MSG_WAITALL);
    if (syscall_is(arch, call, "recvmsg"))
        return !(call->args[2] & MSG_WAITALL);
    return syscall_resumes_exactly(arch, call) || is_listed(reads, arch, call) ||
           (is_listed(interrupted_by_stops, arch, call) && !syscall_changes_if_woken(arch, call));
}

bool syscall_changes_if_woken(const Arch *arch, const Syscall *call)
{
    static const char *const names[] = {"connect", "io_uring_enter", NULL};
    return is_listed(names, arch, call);
}

bool syscall_needs_restart(const Arch *arch, const Syscall *call)
{
    return is_listed(interrupted_by_stops, arch, call) || is_listed(transfers, arch, call);
}

bool syscall_was_empty_poll(const Arch *arch, const Syscall *call, long result)
{
    return result == -EAGAIN ? syscall_needs_restart(arch, call)
                             : result == 0 && is_listed(idle_at_zero, arch, call);
}

bool syscall_swaps_signal_mask(const Arch *arch, const Syscall *call)
{
    const char *name = arch->syscall_name(call->number);
    return name && (strstr(name, "sigtimedwait") || strstr(name, "sigsuspend") ||
                    (g_str_has_prefix(name, "ppoll") && call->args[3]) ||
                    (g_str_has_prefix(name, "epoll_pwait") && call->args[4]) ||
                    (g_str_has_prefix(name, "pselect6") && call->args[5]));
}
