/* A classification of system calls by how they wait, and by what a ptrace stop does to them. */
#pragma once

#include "arch/arch.h"

/* Whether `result` is an ERESTART code that shows that the call was blocked and will restart. */
bool syscall_will_restart(const Arch *arch, const Syscall *call, long result);

/* Whether `call` is the system call named `name`. */
bool syscall_is(const Arch *arch, const Syscall *call, const char *name);

typedef struct {
    uint64_t value;
    /*
     * If true, a negative `value` means no limit. If false, it is a pointer, and NULL means that.
     */
    bool in_milliseconds;
} Timeout;

/* Finds the timeout argument of poll, select, epoll_wait and the like. False for other calls. */
bool syscall_timeout(const Arch *arch, const Syscall *call, Timeout *timeout);

/* Whether `result` shows that the call found nothing to do and did not wait, as EAGAIN does. */
bool syscall_was_empty_poll(const Arch *arch, const Syscall *call, long result);

/* Whether the call continues after a stop as if there had been none, with the same deadline. */
bool syscall_resumes_exactly(const Arch *arch, const Syscall *call);

/* Whether the call may have transferred some data already, so that a stop gives a short count. */
bool syscall_may_be_cut_short(const Arch *arch, const Syscall *call);

/*
 * Whether a stop changes nothing about a blocked call but to restart its timeout. That holds for a
 * read that has had no data yet, and so is still blocked, but not for a write.
 */
bool syscall_restarts_cleanly(const Arch *arch, const Syscall *call);

/* Whether a stop can make the call fail with EINTR, so that stackshot has to restart it. */
bool syscall_needs_restart(const Arch *arch, const Syscall *call);

/*
 * Whether a restart would give a different result, because the call has begun its work: a connect,
 * or the submissions of io_uring_enter.
 */
bool syscall_changes_if_woken(const Arch *arch, const Syscall *call);

/* Whether the thread has another signal mask during the call. */
bool syscall_swaps_signal_mask(const Arch *arch, const Syscall *call);
