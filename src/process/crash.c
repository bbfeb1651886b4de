#include "process/crash.h"

#include <inttypes.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/wait.h>

#include "process/procfs.h"

static const char *core_signal_name(int signal)
{
    static const char *const names[] = {
        [SIGQUIT] = "SIGQUIT", [SIGILL] = "SIGILL", [SIGTRAP] = "SIGTRAP", [SIGABRT] = "SIGABRT",
        [SIGBUS] = "SIGBUS",   [SIGFPE] = "SIGFPE", [SIGSEGV] = "SIGSEGV", [SIGXCPU] = "SIGXCPU",
        [SIGXFSZ] = "SIGXFSZ", [SIGSYS] = "SIGSYS",
    };
    return (size_t)signal < G_N_ELEMENTS(names) ? names[signal] : NULL;
}

bool signal_dumps_core(int signal)
{
    return core_signal_name(signal) != NULL;
}

/* Only the process's own stat file has the status of the whole thread group. */
static int read_exit_status(pid_t pid)
{
    g_autofree char *text = procfs_read("/proc/%d/stat", pid);
    ProcStat stat;
    return text && procfs_parse_stat(text, &stat) && stat.state != 'T' && stat.state != 't'
               ? stat.exit_status
               : 0;
}

int crash_signal_of(pid_t pid)
{
    return WTERMSIG(read_exit_status(pid));
}

/* PIDFD_GET_INFO, from Linux 6.15. 0 if it is not known. */
static int read_reaped_status(int pidfd)
{
    enum {
        INFO_EXIT = 1 << 3,
    };
    struct {
        uint64_t mask, cgroup;
        uint32_t ids[11];
        int32_t exit_code;
    } info = {.mask = INFO_EXIT};
    bool is_known =
        pidfd >= 0 && ioctl(pidfd, _IOWR(0xff, 11, info), &info) == 0 && info.mask & INFO_EXIT;
    return is_known ? info.exit_code : 0;
}

Crash crash_of_ended(pid_t pid, int pidfd)
{
    ProcStat stat;
    int status =
        procfs_read_stat(pid, &stat) && stat.flags & TASK_FLAG_EXITING ? read_exit_status(pid) : 0;
    status = status ? status : read_reaped_status(pidfd);
    if (!signal_dumps_core(WTERMSIG(status)))
        return (Crash){0};
    return (Crash){.signal = WTERMSIG(status), .dumps_core = WCOREDUMP(status)};
}

char *crash_describe_signal(const Crash *crash)
{
    const char *name = core_signal_name(crash->signal);
    if (!name)
        return crash->signal ? g_strdup_printf("signal %d", crash->signal)
                             : g_strdup("a fatal signal");
    return crash->has_fault_address
               ? g_strdup_printf("%s at address 0x%" PRIx64, name, crash->fault_address)
               : g_strdup(name);
}
