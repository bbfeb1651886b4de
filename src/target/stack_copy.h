/* A copy of the used part of a thread's stack. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct Process Process;

typedef struct StackCopy {
    uint64_t address;
    size_t size;
    uint8_t *bytes;
    /* If this is a signal handler's own stack, the one that it interrupted; otherwise NULL. */
    struct StackCopy *interrupted;
} StackCopy;

/* Replaces what `copy` held, which is nothing if it is all zeros. */
void stack_copy_take(StackCopy *copy, const Process *process, pid_t tid, uint64_t sp);
void stack_copy_clear(StackCopy *copy);

/* False unless all of it is in the copy. */
bool stack_copy_read(const StackCopy *copy, uint64_t address, void *buffer, size_t size);
