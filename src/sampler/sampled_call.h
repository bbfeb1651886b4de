/*
 * Completes the system call in a perf sample. The registers show the call's number only if the code
 * before it does, and its result only in the call's last moments. But a thread that spins on a call
 * is sampled at the same place again and again, so the result that one sample shows serves for the
 * next.
 */
#pragma once

#include "sampler/kernel_stacks.h"

/* The latest call that a thread was sampled in. All zeros if there was none. */
typedef struct {
    uint64_t pc, sp;
    long number;
    long result; /* the last one seen; -ENOSYS if none was */
} SampledCall;

/* Sets the `call.number` and `is_empty_poll` of a TASK_SAMPLED task, and updates `last`. */
void sampled_call_complete(SampledCall *last, Task *task, KernelStacks *kernel_stacks);
