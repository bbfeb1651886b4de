#include "process/launch_hold.h"

#include <elf.h>
#include <glib.h>
#include <linux/audit.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "arch/arch.h"
#include "base/clock.h"
#include "process/maps.h"

#define MAX_LOADING_NS (2 * NS_PER_SECOND)

enum {
    SYSCALL_STOP = SIGTRAP | 0x80,
    EXEC_STOP = SIGTRAP | PTRACE_EVENT_EXEC << 8,
};

/* A program that is traced during its exec gets no set-ID privileges or file capabilities. */
static bool gains_privileges(const char *program)
{
    g_autofree char *path = g_find_program_in_path(program);
    struct stat info;
    return geteuid() != 0 && path && stat(path, &info) == 0 &&
           (info.st_mode & (S_ISUID | S_ISGID) ||
            getxattr(path, "security.capability", NULL, 0) > 0);
}

bool launch_hold_attach(pid_t pid, const char *program)
{
    return !gains_privileges(program) &&
           ptrace(PTRACE_SEIZE, pid, NULL, (long)(PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXEC)) == 0;
}

/* Returns the stop's si_status, or 0 if the child exited. Interrupts the child at `deadline`. */
static int await_stop(pid_t pid, int64_t deadline)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    for (;;) {
        siginfo_t info = {0};
        bool is_late = clock_now() >= deadline;
        if (is_late)
            ptrace(PTRACE_INTERRUPT, pid, NULL, NULL);
        if (waitid(P_PID, (id_t)pid, &info,
                   WSTOPPED | WEXITED | WNOWAIT | (is_late ? 0 : WNOHANG)) < 0)
            return 0;
        if (info.si_pid)
            return info.si_code == CLD_TRAPPED ? info.si_status : 0;
        struct timespec timeout = clock_timespec(deadline - clock_now());
        sigtimedwait(&signals, NULL, &timeout);
    }
}

/* Just after an exec, the only mapped files are the program and its dynamic loader, if any. */
static bool has_loader(pid_t pid)
{
    g_autoptr(MemoryMap) map = memory_map_read(pid);
    uint64_t first = 0;
    for (unsigned i = 0; map && i < map->mappings->len; i++) {
        uint64_t inode = g_array_index(map->mappings, Mapping, i).inode;
        if (first && inode && inode != first)
            return true;
        first = first ? first : inode;
    }
    return false;
}

/*
 * The dynamic loader maps every library before it relocates any, and after relocating one it calls
 * mprotect(PROT_READ) on the RELRO segment. So at the first such call all libraries are mapped.
 */
static bool has_relocated(pid_t pid)
{
    struct __ptrace_syscall_info info = {0};
    if (ptrace(PTRACE_GET_SYSCALL_INFO, pid, sizeof info, &info) <= 0)
        return true;
    const Arch *arch =
        arch_for_elf((uint16_t)info.arch, info.arch & __AUDIT_ARCH_64BIT ? ELFCLASS64 : ELFCLASS32);
    return !arch || (info.op == PTRACE_SYSCALL_INFO_ENTRY && info.entry.args[2] == PROT_READ &&
                     g_strcmp0(arch->syscall_name((long)info.entry.nr), "mprotect") == 0);
}

void launch_hold_await(pid_t pid)
{
    int64_t deadline = clock_now() + MAX_LOADING_NS;
    bool has_execed = false;
    for (int stop; (stop = await_stop(pid, deadline)) != 0;) {
        bool is_ours = stop == SYSCALL_STOP || stop == EXEC_STOP;
        if (stop >> 8 == PTRACE_EVENT_STOP || (stop == EXEC_STOP && !has_loader(pid)) ||
            (stop == SYSCALL_STOP && has_relocated(pid)))
            return;
        has_execed |= stop == EXEC_STOP;
        ptrace(has_execed ? PTRACE_SYSCALL : PTRACE_CONT, pid, NULL, is_ours ? 0L : (long)stop);
    }
}

void launch_hold_release(pid_t pid)
{
    ptrace(PTRACE_DETACH, pid, NULL, NULL);
}

void launch_hold_abandon(pid_t pid)
{
    unsigned long message;
    if (ptrace(PTRACE_GETEVENTMSG, pid, NULL, &message) == 0) /* only its tracer may ask */
        kill(pid, SIGKILL);
}
