/* What a blocked thread is waiting for, and who has it. An owner is read, and never guessed. */
#pragma once

#include "profile/profile.h"
#include "target/target.h"
#include "unwind/unwind.h"

typedef struct Waits Waits;

/* `profile` and `target` must outlive the result. */
Waits *waits_new(Profile *profile, const Target *target);
void waits_free(Waits *waits);

/* A thread that has just been unwound. */
typedef struct {
    Task *task;
    AddressSpace *space;
    const GArray *frames; /* RawFrame */
    const Stack *stack;   /* the same frames, in the profile */
    Runtimes *runtimes;
    Insight insight;
} Waiter;

/* What is kept of a thread's wait while it lasts. */
typedef struct {
    const Wait *wait; /* NULL unless the thread is blocked on something known */

    /* The rest is private to this folder. */
    struct Glibc *glibc; /* for a futex inside one of glibc's own types */
    Runtimes *runtimes;
    uint64_t managed_lock; /* for a lock that only they know the owner of */
    int64_t found_at, checked_at;
} Blockage;

/* Call it before the task is consumed, since it reads the copy of the stack. */
Blockage waits_identify(Waits *waits, const Waiter *waiter);

/* For a thread that has not moved: a lock or a pipe can change hands while it sleeps. */
void waits_update(Waits *waits, Task *task, Blockage *blockage);

/* A lock or the like that is in a module's variables. */
typedef struct {
    WaitObject *object;
    Module *module;
    uint64_t address, whole_size; /* as variable_name takes them */
} LockVariable;

/* All of those (LockVariable) so far, in the order that they were met. */
const GArray *waits_variables(const Waits *waits);

/* Gives locks the names of their variables. That may load DWARF, so it waits for the end. */
void waits_name_locks(Waits *waits);
