/* A StackCopy is the used part of a thread's stack, copied so that it can be unwound later. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "arch/arch.h"
#include "base/range_index.h"

typedef struct Process Process;

typedef struct StackCopy {
    uint64_t address;
    size_t size;
    uint8_t *bytes;
    /* If this is an alternate signal stack, the stack that the signal interrupted; else NULL. */
    struct StackCopy *interrupted;
    /*
     * The pc and the return addresses that the kernel found by frame pointers as it took a perf
     * sample. Only for a process that `has_frame_chain`.
     */
    uint64_t *chain;
    size_t chain_length;
} StackCopy;

/* Copies the stack from `sp` up, and frees what `copy` held. A zeroed StackCopy is empty. */
void stack_copy_take(StackCopy *copy, const Process *process, pid_t tid, uint64_t sp);
void stack_copy_clear(StackCopy *copy);

/* Reads `size` bytes at the target's `address`. Returns false unless all are in the copy. */
bool stack_copy_read(const StackCopy *copy, uint64_t address, void *buffer, size_t size);

/*
 * Whether `copy`, which a perf sample took from the stack pointer up, is known to lack some frames:
 * the stack goes on above it, or it is a signal handler's own stack.
 */
bool stack_copy_is_partial(const StackCopy *copy, const Process *process, pid_t tid);

/* Whether a known register, or a 64-bit word of `part` of the copy, is an address in `target`. */
bool stack_copy_points_into(const StackCopy *copy, Range part, const Registers *registers,
                            Range target);
