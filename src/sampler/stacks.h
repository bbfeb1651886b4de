/* Unwinding the tasks of any process, with all that is kept from one stack to the next. */
#pragma once

#include "target/tracer.h"
#include "unwind/unwind.h"

typedef struct Stacks Stacks;

/* Both must outlive the result. */
Stacks *stacks_new(Profile *profile, const SymbolOptions *options);
void stacks_free(Stacks *stacks);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Stacks, stacks_free)

/* What is known of a process's code. It lasts as long as the process. */
typedef struct {
    AddressSpace *space;
    Runtimes *runtimes;
} ProcessCode;

/* Made on first use, and kept in the process's user_data. */
const ProcessCode *stacks_code_of(Stacks *stacks, Process *process);

/* What a sleeper's registers may be got with, which raises `pause_ns`. `tracer` may be NULL. */
void stacks_set_tracer(Stacks *stacks, Tracer *tracer, int64_t *pause_ns);

/* Returns why the stack ends. `frames` (RawFrame) is set to an array that holds until the next
 * call. */
StackEnd stacks_unwind(Stacks *stacks, Task *task, const GArray **frames);

/* The same for registers and a stack that were copied in some other way. */
StackEnd stacks_unwind_copy(Stacks *stacks, Process *process, const Registers *registers,
                            const StackCopy *stack, const GArray **frames);

/* What the process's runtimes make of the stack that was unwound last. */
Insight stacks_inspect(Stacks *stacks, Task *task);

/*
 * The task's arguments, for a Sample; the profile owns them. Strings that may have changed are read
 * only until `deadline`. It unwinds again, so it replaces the last `frames`.
 */
GBytes *stacks_read_arguments(Stacks *stacks, Task *task, int64_t deadline);
