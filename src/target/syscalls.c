#include "target/syscalls.h"

#include <glib.h>

enum {
    NEVER_ENDLESS = -1
};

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
    "read",   "readv",    "preadv2",      "recvfrom",       "recvmsg",  "recvmmsg", "write",
    "writev", "pwritev2", "sendto",       "sendmsg",        "sendmmsg", "sendfile", "splice",
    "tee",    "vmsplice", "io_getevents", "io_uring_enter", NULL,
};

/* The calls that signal(7) lists as interrupted by a stop. */
typedef struct {
    const char *name;
    int timeout_argument;
    bool in_milliseconds; /* negative means no limit; otherwise a pointer, and NULL means that */
} Interruptible;

static const Interruptible interruptibles[] = {
    {"epoll_wait", 3, true},           {"epoll_pwait", 3, true},
    {"epoll_pwait2", 3, false},        {"rt_sigtimedwait", 2, false},
    {"semtimedop", 3, false},          {"semop", NEVER_ENDLESS, false},
    {"accept", NEVER_ENDLESS, false},  {"accept4", NEVER_ENDLESS, false},
    {"connect", NEVER_ENDLESS, false},
};

static bool is_listed(const char *const *names, const Arch *arch, const Syscall *call)
{
    const char *name = arch->syscall_name(call->number);
    return name && g_strv_contains(names, name);
}

static const Interruptible *find_interruptible(const Arch *arch, const Syscall *call)
{
    const char *name = arch->syscall_name(call->number);
    for (size_t i = 0; name && i < G_N_ELEMENTS(interruptibles); i++)
        if (g_str_equal(interruptibles[i].name, name))
            return &interruptibles[i];
    return NULL;
}

bool syscall_resumes_exactly(const Arch *arch, const Syscall *call)
{
    if (is_listed(resumed_by_the_kernel, arch, call))
        return true;
    /* A restart begins the timeout afresh, which matters only if there is one. */
    const Interruptible *interruptible = find_interruptible(arch, call);
    if (!interruptible || interruptible->timeout_argument == NEVER_ENDLESS)
        return false;
    uint64_t timeout = call->args[interruptible->timeout_argument];
    return interruptible->in_milliseconds ? (int32_t)timeout < 0 : timeout == 0;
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
    return find_interruptible(arch, call) || is_listed(transfers, arch, call);
}
