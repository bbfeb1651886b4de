/* What a ptrace stop does to a thread that is blocked in each system call. */
#pragma once

#include "arch/arch.h"

/* Whether the call goes on afterwards as if nothing had happened, its deadline included. */
bool syscall_resumes_exactly(const Arch *arch, const Syscall *call);

/* Whether the call may have moved part of its data already, and so would return short. */
bool syscall_may_be_cut_short(const Arch *arch, const Syscall *call);

/* Whether the call fails with EINTR after a stop, though making it again would be right. */
bool syscall_needs_restart(const Arch *arch, const Syscall *call);

/* Whether it has begun something that a restart would find done, and so answer differently. */
bool syscall_changes_if_woken(const Arch *arch, const Syscall *call);
