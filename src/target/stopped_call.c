#include "target/stopped_call.h"

#include <elf.h>
#include <errno.h>
#include <string.h>
#include <sys/ptrace.h>

#include "target/memory.h"
#include "target/procfs.h"
#include "target/syscalls.h"

enum {
    FUNCTION_REACH = 256,
    LARGEST_SIGNAL_FRAME = 16 * 1024,
    MASK_ARGUMENT = 4,
};

static bool is_in_seen_sleep(const Tracee *tracee)
{
    const Syscall *now = &tracee->call, *seen = &tracee->sleep.call;
    return now->number == seen->number && tracee->registers.pc == tracee->sleep.pc &&
           tracee->registers.value[tracee->arch->sp] == tracee->sleep.sp &&
           memcmp(now->args + 1, seen->args + 1, sizeof now->args - sizeof *now->args) == 0;
}

static uint64_t find_first_argument(const Tracee *tracee)
{
    uint8_t bytes[2 * FUNCTION_REACH];
    uint64_t start = tracee->registers.pc - FUNCTION_REACH;
    Code around = {bytes, memory_read(tracee->tid, start, bytes, sizeof bytes), start};
    uint64_t argument = tracee->arch->find_first_argument(around, &tracee->registers);
    /* A loop may have gone on to its next socket since, with the same buffer. */
    bool may_recall =
        is_in_seen_sleep(tracee) && !syscall_may_be_cut_short(tracee->arch, &tracee->call);
    return argument == UNKNOWN_ARGUMENT && may_recall ? tracee->sleep.call.args[0] : argument;
}

static void find_call_by_code(Tracee *tracee)
{
    uint8_t bytes[2 * SYSCALL_REACH];
    uint64_t start = tracee->registers.pc - SYSCALL_REACH;
    Code around = {bytes, memory_read(tracee->tid, start, bytes, sizeof bytes), start};
    tracee->arch->find_syscall(around, &tracee->registers, &tracee->call, &tracee->result);
    if (tracee->call.number != NO_SYSCALL && tracee->call.args[0] == UNKNOWN_ARGUMENT)
        tracee->call.args[0] = find_first_argument(tracee);
}

/* A signal's frame stays below the stack pointer, with that and the pc side by side. */
static bool has_handled_signal_here(const Tracee *tracee)
{
    uint64_t place[] = {tracee->registers.value[tracee->arch->sp], tracee->registers.pc};
    uint8_t bytes[LARGEST_SIGNAL_FRAME];
    for (size_t size = sizeof bytes; size >= sizeof place; size /= 2) /* the stack may be smaller */
        if (memory_read(tracee->tid, place[0] - size, bytes, size) == size)
            return memmem(bytes, size, place, sizeof place) != NULL;
    return false;
}

/*
 * Where only the code tells of a call, a thread that is just back from a signal's handler looks
 * the same as one that the stop woke. In doubt the EINTR stays: a program that has had one here,
 * or that lets signals in for the call, expects it.
 */
static bool is_safe_to_begin_again(const Tracee *tracee)
{
    bool lets_signals_in = (syscall_is(tracee->arch, &tracee->call, "epoll_pwait") ||
                            syscall_is(tracee->arch, &tracee->call, "epoll_pwait2")) &&
                           tracee->call.args[MASK_ARGUMENT];
    return !tracee->signal && tracee->call.args[0] != UNKNOWN_ARGUMENT &&
           (is_in_seen_sleep(tracee) || (!lets_signals_in && !has_handled_signal_here(tracee)));
}

/* A signal that only epoll_pwait lets in must wait for the new call, so as to interrupt it. */
static void restore_signal_mask(pid_t tid)
{
    uint64_t usual;
    if (ptrace(PTRACE_GETSIGMASK, tid, sizeof usual, &usual) == 0)
        ptrace(PTRACE_SETSIGMASK, tid, sizeof usual, &usual);
}

static bool read_regset(const Tracee *tracee, Regset *regset)
{
    struct iovec vector = {regset, sizeof *regset};
    return ptrace(PTRACE_GETREGSET, tracee->tid, NT_PRSTATUS, &vector) == 0 &&
           vector.iov_len == tracee->arch->regset_size;
}

static void begin_again(const Tracee *tracee, Regset *regset)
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
    if (arch->find_syscall)
        find_call_by_code(tracee);
    bool has_failed = tracee->result == -EINTR && !tracee->job_stopped &&
                      syscall_needs_restart(arch, &tracee->call);
    tracee->got_eintr = has_failed && arch->find_syscall && !is_safe_to_begin_again(tracee);
    tracee->awaits_restart = has_failed && arch->find_syscall && !tracee->got_eintr;
    if (has_failed && !arch->find_syscall)
        begin_again(tracee, &regset);
    if (has_failed && !tracee->got_eintr)
        tracee->result = -ERESTARTNOHAND;
    tracee->was_blocked = tracee->call.number != NO_SYSCALL &&
                          syscall_will_restart(arch, &tracee->call, tracee->result);
    return true;
}

static uint64_t signal_set(const char *status, const char *key)
{
    const char *digits = procfs_field(status, key);
    return digits ? g_ascii_strtoull(digits, NULL, 16) : 0;
}

static bool is_handler_due(pid_t tid)
{
    g_autofree char *status = procfs_read("/proc/%d/status", tid);
    return status && (signal_set(status, "SigPnd") | signal_set(status, "ShdPnd")) &
                         ~signal_set(status, "SigBlk") & signal_set(status, "SigCgt");
}

/* Where the kernel knows of the call, it makes this choice itself. */
void stopped_call_resume(Tracee *tracee)
{
    Regset regset;
    if (!tracee->awaits_restart || !read_regset(tracee, &regset) || is_handler_due(tracee->tid))
        return;
    begin_again(tracee, &regset);
    restore_signal_mask(tracee->tid);
}
