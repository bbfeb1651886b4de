#include "capture/stopped_call.h"

#include <elf.h>
#include <errno.h>
#include <string.h>
#include <sys/ptrace.h>

#include "process/memory.h"
#include "process/procfs.h"
#include "process/syscalls.h"

enum {
    CODE_SEARCH_BYTES = 256,
    MAX_SIGNAL_FRAME_SIZE = 16 * 1024,
    SIGMASK_ARGUMENT = 4,
};

/*
 * Whether the thread stopped in the call that /proc showed before the attach. The first argument is
 * not compared, since on AArch64 the result overwrites it.
 */
static bool is_in_known_sleep(const Tracee *tracee)
{
    const Syscall *now = &tracee->call, *known = &tracee->sleep.call;
    return now->number == known->number && tracee->registers.pc == tracee->sleep.pc &&
           tracee->registers.value[tracee->arch->sp] == tracee->sleep.sp &&
           memcmp(now->args + 1, known->args + 1, sizeof now->args - sizeof *now->args) == 0;
}

static uint64_t find_first_argument(const Tracee *tracee)
{
    uint8_t bytes[2 * CODE_SEARCH_BYTES];
    uint64_t start = tracee->registers.pc - CODE_SEARCH_BYTES;
    Bytes around = {bytes, memory_read(tracee->tid, start, bytes, sizeof bytes), start};
    uint64_t argument = tracee->arch->find_first_argument(around, &tracee->registers);
    /* A transfer may be a later one in a loop, with the same buffer but another descriptor. */
    bool may_reuse =
        is_in_known_sleep(tracee) && !syscall_may_be_cut_short(tracee->arch, &tracee->call);
    return argument == UNKNOWN_ARGUMENT && may_reuse ? tracee->sleep.call.args[0] : argument;
}

static void find_call_by_code(Tracee *tracee)
{
    uint8_t bytes[2 * SYSCALL_SEARCH_BYTES];
    uint64_t start = tracee->registers.pc - SYSCALL_SEARCH_BYTES;
    Bytes around = {bytes, memory_read(tracee->tid, start, bytes, sizeof bytes), start};
    tracee->arch->find_syscall(around, &tracee->registers, &tracee->call, &tracee->result);
    if (tracee->call.number != NO_SYSCALL && tracee->call.args[0] == UNKNOWN_ARGUMENT)
        tracee->call.args[0] = find_first_argument(tracee);
}

/* A handled signal leaves its frame below the stack pointer, with the saved sp and pc adjacent. */
static bool has_handled_signal_here(const Tracee *tracee)
{
    uint64_t sp_and_pc[] = {tracee->registers.value[tracee->arch->sp], tracee->registers.pc};
    uint8_t bytes[MAX_SIGNAL_FRAME_SIZE];
    for (size_t size = sizeof bytes; size >= sizeof sp_and_pc;
         size /= 2) /* the stack may be smaller */
        if (memory_read(tracee->tid, sp_and_pc[0] - size, bytes, size) == size)
            return memmem(bytes, size, sp_and_pc, sizeof sp_and_pc) != NULL;
    return false;
}

/*
 * On AArch64 only the instructions at the pc show a system call, so an EINTR from a signal handler
 * that has just returned looks the same as an EINTR from our stop. In doubt the EINTR stays: a
 * program expects it if it has handled a signal here, or gives epoll_pwait a signal mask.
 */
static bool is_safe_to_restart(const Tracee *tracee)
{
    bool lets_signals_in = (syscall_is(tracee->arch, &tracee->call, "epoll_pwait") ||
                            syscall_is(tracee->arch, &tracee->call, "epoll_pwait2")) &&
                           tracee->call.args[SIGMASK_ARGUMENT];
    return !tracee->signal && tracee->call.args[0] != UNKNOWN_ARGUMENT &&
           (is_in_known_sleep(tracee) || (!lets_signals_in && !has_handled_signal_here(tracee)));
}

/*
 * Puts back the mask that epoll_pwait replaced, which is what PTRACE_GETSIGMASK returns. A signal
 * that only the call's own mask unblocks then stays pending, and interrupts the restarted call.
 */
static void restore_signal_mask(pid_t tid)
{
    uint64_t saved_mask;
    if (ptrace(PTRACE_GETSIGMASK, tid, sizeof saved_mask, &saved_mask) == 0)
        ptrace(PTRACE_SETSIGMASK, tid, sizeof saved_mask, &saved_mask);
}

static bool read_regset(const Tracee *tracee, Regset *regset)
{
    struct iovec vector = {regset, sizeof *regset};
    return ptrace(PTRACE_GETREGSET, tracee->tid, NT_PRSTATUS, &vector) == 0 &&
           vector.iov_len == tracee->arch->regset_size;
}

static void restart_call(const Tracee *tracee, Regset *regset)
{
    tracee->arch->restart_syscall(regset, &tracee->call);
    ptrace(PTRACE_SETREGSET, tracee->tid, NT_PRSTATUS,
           &(struct iovec){regset, tracee->arch->regset_size});
}

bool stopped_call_read(Tracee *tracee)
{
    const Arch *arch = tracee->arch;
    Regset regset = {0};
    if (!read_regset(tracee, &regset))
        return false;
    arch->read_regset(&regset, &tracee->registers, &tracee->call, &tracee->result);
    if (arch->find_syscall && !tracee->by_timer)
        find_call_by_code(tracee);
    bool has_failed = tracee->result == -EINTR && !tracee->job_stopped &&
                      syscall_needs_restart(arch, &tracee->call);
    tracee->got_eintr = has_failed && arch->find_syscall && !is_safe_to_restart(tracee);
    tracee->awaits_restart = has_failed && arch->find_syscall && !tracee->got_eintr;
    if (has_failed && !arch->find_syscall)
        restart_call(tracee, &regset);
    if (has_failed && !tracee->got_eintr)
        tracee->result = -ERESTARTNOHAND;
    tracee->was_blocked = tracee->call.number != NO_SYSCALL &&
                          syscall_will_restart(arch, &tracee->call, tracee->result);
    return true;
}

static bool is_handler_due(pid_t tid)
{
    g_autofree char *status = procfs_read("/proc/%d/status", tid);
    return status && (procfs_signal_set(status, "SigPnd") | procfs_signal_set(status, "ShdPnd")) &
                         ~procfs_signal_set(status, "SigBlk") & procfs_signal_set(status, "SigCgt");
}

/*
 * A call must be restarted unless a signal handler is about to run. On x86 the kernel decides that
 * itself, from the ERESTARTNOHAND that stopped_call_read put in place of EINTR. On AArch64 the pc
 * has to be moved back, so the decision is made here.
 */
void stopped_call_resume(Tracee *tracee)
{
    Regset regset;
    if (!tracee->awaits_restart || !read_regset(tracee, &regset) || is_handler_due(tracee->tid))
        return;
    restart_call(tracee, &regset);
    restore_signal_mask(tracee->tid);
}
