/*
 * An Unwinder unwinds the threads of any number of processes. It owns the modules and the caches
 * that are reused from one stack to the next.
 */
#pragma once

#include "unwind/unwind.h"

typedef struct Unwinder Unwinder;

/* `profile` and `options` must outlive the result. */
Unwinder *unwinder_new(Profile *profile, const SymbolOptions *options);
void unwinder_free(Unwinder *unwinder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Unwinder, unwinder_free)

/* What is known of a process's code. It lasts as long as the process. */
typedef struct {
    AddressSpace *space;
    Runtimes *runtimes;
} ProcessCode;

/* Returns the process's ProcessCode, which is made on first use and kept in its user_data. */
const ProcessCode *unwinder_code_of(Unwinder *unwinder, Process *process);

/* Tries to get all the registers of a task that was read asleep, since /proc shows only some. */
typedef struct {
    void (*fetch)(void *data, Task *task); /* NULL if there is no way */
    void *data;
} RegisterSource;

void unwinder_set_register_source(Unwinder *unwinder, RegisterSource source);

/*
 * Unwinds the task's stack, with any interpreted frames, and returns why it ends. `frames` gets an
 * array (RawFrame) that is valid until the next call.
 */
StackEnd unwinder_unwind(Unwinder *unwinder, Task *task, const GArray **frames);

/* The same for an earlier sample of the task, with such interpreted frames as can still be told. */
StackEnd unwinder_unwind_late(Unwinder *unwinder, Task *task, const Registers *registers,
                              const StackCopy *stack, const GArray **frames);

/* Asks the process's runtimes for the thread's state, given the stack that was unwound last. */
RuntimeThreadState unwinder_inspect(Unwinder *unwinder, Task *task);

/*
 * Returns the arguments on the task's stack, for a Sample; NULL if the stack is unreadable. The
 * profile owns them. Strings in live memory are read only until `deadline`. This unwinds again, so
 * it overwrites the last `frames`.
 */
GBytes *unwinder_read_arguments(Unwinder *unwinder, Task *task, int64_t deadline);

/* The modules that have been opened, of all the processes. */
ModuleSet *unwinder_modules(const Unwinder *unwinder);
