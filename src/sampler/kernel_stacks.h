/* Turns a task's kernel stack, from a perf sample or from /proc, into a Stack of the profile. */
#pragma once

#include "process/task.h"
#include "profile/recorder.h"

typedef struct KernelStacks KernelStacks;

/*
 * `profile` must outlive the result. Without `may_read_symbols`, only sleeping threads get kernel
 * stacks.
 */
KernelStacks *kernel_stacks_new(Profile *profile, bool may_read_symbols);
void kernel_stacks_free(KernelStacks *stacks);

/* NULL if the task has none. Its locations may have no frames until kernel_stacks_name. */
const Stack *kernel_stacks_intern(KernelStacks *stacks, const Task *task);

/* The system call that the functions in a task's perf sample belong to; NO_SYSCALL if unknown. */
long kernel_stacks_find_syscall(KernelStacks *stacks, const Task *task);

/*
 * Names the locations that have no frames yet, and tells `recorder`, which may be NULL. Without
 * `may_wait`, it does nothing until the kernel's symbols have been read.
 */
void kernel_stacks_name(KernelStacks *stacks, Recorder *recorder, bool may_wait);
