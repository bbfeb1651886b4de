#include "target/syscalls.h"

#include <errno.h>
#include <glib.h>

static const char *const resumed_by_the_kernel[] = {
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

/* On a socket with a timeout, these also fail with EINTR. */
static const char *const transfers[] = {
    "read",   "readv",    "preadv2",      "recvfrom",       "recvmsg",    "recvmmsg", "write",
    "writev", "pwritev2", "sendto",       "sendmsg",        "sendmmsg",   "sendfile", "splice",
    "tee",    "vmsplice", "io_getevents", "io_uring_enter", "socketcall", NULL,
};

/* The calls that signal(7) lists as interrupted by a stop. */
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

/* ERESTARTNOINTR comes from a lock with priority inheritance, but also from a fork that never
 * slept. */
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
    if (is_listed(resumed_by_the_kernel, arch, call))
        return true;
    /* A restart begins the timeout afresh, which matters only if there is one. */
    Timeout timeout;
    return syscall_timeout(arch, call, &timeout) &&
           (timeout.in_milliseconds ? (int32_t)timeout.value < 0 : timeout.value == 0);
}

bool syscall_may_be_cut_short(const Arch *arch, const Syscall *call)
{
    return is_listed(transfers, arch, call);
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

bool syscall_was_in_vain(const Arch *arch, const Syscall *call, long result)
{
    return result == -EAGAIN ? syscall_needs_restart(arch, call)
                             : result == 0 && is_listed(idle_at_zero, arch, call);
}
