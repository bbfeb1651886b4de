#include "target/stopped_call.h"

#include <elf.h>
#include <errno.h>
#include <sys/ptrace.h>

#include "target/memory.h"
#include "target/procfs.h"
#include "target/syscalls.h"

#define SIGNAL_BIT(number) (UINT64_C(1) << ((number)-1))
/* Faults interrupt no call. glibc keeps the next two signals for cancellation and for setuid. */
#define UNASKED_SIGNALS                                                                            \
    (SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGFPE) |          \
     SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(__SIGRTMIN) | SIGNAL_BIT(__SIGRTMIN + 1))

void stopped_call_note_sleep(Tracee *tracee, const Arch *arch, const Syscall *call,
                             const Registers *registers)
{
    if (arch->find_syscall && syscall_needs_restart(arch, call))
        tracee->last_sleep = (__typeof__(tracee->last_sleep)){
            registers->pc, registers->value[arch->sp], call->args[0]};
}

static bool set_call_number(const Tracee *tracee, int number)
{
    return ptrace(PTRACE_SETREGSET, tracee->tid, tracee->arch->syscall_number_regset,
                  &(struct iovec){&number, sizeof number}) == 0;
}

/*
 * The kernel keeps a copy, which only /proc shows, and only of a thread that has a call's number.
 * If stackshot is killed in between, the number does no harm, as the result asks for no restart.
 */
static void recover_first_argument(Tracee *tracee)
{
    if (!set_call_number(tracee, (int)tracee->call.number))
        return;
    g_autofree char *text = procfs_read("/proc/%1$d/task/%1$d/syscall", tracee->tid);
    set_call_number(tracee, NO_SYSCALL);
    char *rest;
    if (text && g_ascii_strtoll(text, &rest, 10) == tracee->call.number) {
        uint64_t argument = g_ascii_strtoull(rest, NULL, 16);
        bool is_result = (long)argument == tracee->result && tracee->result < 0;
        tracee->call.args[0] = is_result ? UNKNOWN_ARGUMENT : argument;
    }
}

static void find_call_by_code(Tracee *tracee)
{
    uint8_t bytes[2 * SYSCALL_REACH];
    uint64_t start = tracee->registers.pc - SYSCALL_REACH;
    Code around = {bytes, memory_read(tracee->tid, start, bytes, sizeof bytes), start};
    tracee->arch->find_syscall(around, &tracee->registers, &tracee->call, &tracee->result);
    bool was_cut = tracee->result == -EINTR || tracee->result > 0;
    if (was_cut && syscall_needs_restart(tracee->arch, &tracee->call))
        recover_first_argument(tracee);
}

static bool has_handlers(pid_t tid)
{
    g_autofree char *status = procfs_read("/proc/%d/status", tid);
    return !status || g_ascii_strtoull(procfs_field(status, "SigCgt"), NULL, 16) & ~UNASKED_SIGNALS;
}

/*
 * Where only the code tells of a call, a thread that is just back from a signal's handler looks
 * the same as one that the stop woke, but has a stray value for its first argument. In doubt the
 * EINTR stays: these calls give one for any handler, so a program that has handlers expects it.
 */
static bool was_failed_by_stop(const Tracee *tracee)
{
    const Arch *arch = tracee->arch;
    if (tracee->result != -EINTR || tracee->job_stopped ||
        !syscall_needs_restart(arch, &tracee->call))
        return false;
    if (!arch->find_syscall)
        return true;
    bool is_as_before = tracee->last_sleep.pc == tracee->registers.pc &&
                        tracee->last_sleep.sp == tracee->registers.value[arch->sp] &&
                        tracee->last_sleep.first_argument == tracee->call.args[0];
    return !tracee->signal && tracee->call.args[0] != UNKNOWN_ARGUMENT &&
           (is_as_before || !has_handlers(tracee->tid));
}

/* A signal that only epoll_pwait lets in must wait for the new call, so as to interrupt it. */
static void restore_signal_mask(pid_t tid)
{
    uint64_t usual;
    if (ptrace(PTRACE_GETSIGMASK, tid, sizeof usual, &usual) == 0)
        ptrace(PTRACE_SETSIGMASK, tid, sizeof usual, &usual);
}

bool stopped_call_read(Tracee *tracee)
{
    const Arch *arch = tracee->arch;
    Regset regset = {0};
    struct iovec vector = {&regset, sizeof regset};
    if (ptrace(PTRACE_GETREGSET, tracee->tid, NT_PRSTATUS, &vector) < 0 ||
        vector.iov_len != arch->regset_size)
        return false;
    arch->read_regset(&regset, &tracee->registers, &tracee->call, &tracee->result);
    if (arch->find_syscall)
        find_call_by_code(tracee);
    if (was_failed_by_stop(tracee)) {
        arch->restart_syscall(&regset, &tracee->call);
        ptrace(PTRACE_SETREGSET, tracee->tid, NT_PRSTATUS, &vector);
        if (arch->find_syscall)
            restore_signal_mask(tracee->tid);
        tracee->result = -ERESTARTNOHAND;
    }
    tracee->was_blocked = tracee->call.number != NO_SYSCALL && syscall_will_restart(tracee->result);
    return true;
}
