/* How each system call waits, and what a ptrace stop does to it. */
#pragma once

#include "arch/arch.h"

bool syscall_will_restart(const Arch *arch, const Syscall *call, long result);

bool syscall_is(const Arch *arch, const Syscall *call, const char *name);

typedef struct {
    uint64_t value;
    bool in_milliseconds; /* negative means no limit; otherwise a pointer, and NULL means that */
} Timeout;

/* Finds the timeout argument of a call of the poll family, or one like it. */
bool syscall_timeout(const Arch *arch, const Syscall *call, Timeout *timeout);

/* Whether `result` says that the call had nothing to do, and would not wait for it. */
bool syscall_was_in_vain(const Arch *arch, const Syscall *call, long result);

/* Whether the call goes on afterwards as if nothing had happened, its deadline included. */
bool syscall_resumes_exactly(const Arch *arch, const Syscall *call);

/* Whether the call may have moved part of its data already, and so would return short. */
bool syscall_may_be_cut_short(const Arch *arch, const Syscall *call);

/* Whether the call fails with EINTR after a stop, though making it again would be right. */
bool syscall_needs_restart(const Arch *arch, const Syscall *call);

/* Whether it has begun something that a restart would find done, and so answer differently. */
bool syscall_changes_if_woken(const Arch *arch, const Syscall *call);
