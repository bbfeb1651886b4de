/* What a blocked thread is waiting for, and who holds it. A holder is read, and never guessed. */
#pragma once

#include "process/target.h"
#include "profile/profile.h"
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
    RuntimeThreadState runtime_state;
} Waiter;

/* What is remembered about a thread's wait from one snapshot to the next. */
typedef struct {
    const Wait *wait; /* NULL unless the thread is blocked on something known */

    /* The rest is private to this folder. */
    const struct Libc *libc; /* for a futex inside one of the C library's own types */
    Runtimes *runtimes;
    uint64_t managed_lock; /* the lock's address, if only `runtimes` can find its owner */
    int64_t found_at, checked_at;
} WaitState;

/* Identifies the waiter's wait. Call it before task_consume, since it reads the stack copy. */
WaitState waits_identify(Waits *waits, const Waiter *waiter);

/* Updates the holders for a thread that has not run, since they can change while it sleeps. */
void waits_update(Waits *waits, Task *task, WaitState *wait_state);

/* Lets go of every Wait of the profile that it has cached. */
void waits_empty_caches(Waits *waits);

/* A lock or other futex object that is in a global or static variable. */
typedef struct {
    WaitObject *object;
    Module *module;
    uint64_t address, whole_size; /* as variable_name takes them */
} LockVariable;

/* The lock or the like at that address of the process, which is named as a futex's would be. */
const WaitObject *waits_object_at(Waits *waits, pid_t pid, AddressSpace *space, uint64_t address);

/* Returns every LockVariable so far, in the order that they were found. */
const GArray *waits_variables(const Waits *waits);

/* Names each lock after its variable. That may load DWARF, so call it once sampling is over. */
void waits_name_locks(Waits *waits);
