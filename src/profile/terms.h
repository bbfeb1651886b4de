/* The model's enumerations. terms.c lists their names in the same order, so keep both in step. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define NS_PER_US INT64_C(1000)
#define NS_PER_MS INT64_C(1000000)
#define NS_PER_SECOND INT64_C(1000000000)

typedef enum {
    THREAD_RUNNING, /* on a processor, or queued for one */
    THREAD_SLEEPING,
    THREAD_DISK, /* in an uninterruptible sleep */
    THREAD_STOPPED,
} ThreadState;

/* How a frame was found from the one inside it. */
typedef enum {
    UNWOUND_BY_REGISTERS, /* the innermost frame */
    UNWOUND_BY_CFI,
    UNWOUND_BY_PROLOGUE,
    UNWOUND_BY_EPILOGUE,
    UNWOUND_BY_FRAME_POINTER,
    UNWOUND_BY_SCAN,
} UnwindMethod;

/* Why a stack ends where it does. */
typedef enum {
    STACK_COMPLETE,
    STACK_NO_UNWIND_INFO,
    STACK_NEEDS_REGISTER,
    STACK_OUTSIDE_COPY,
    STACK_TOO_DEEP,
    STACK_CORRUPT,
    STACK_NOT_STOPPED,
    STACK_NOT_TRACEABLE,
    STACK_KERNEL_ONLY,
    STACK_SWITCHED,
    STACK_NOT_IN_CORE,
    STACK_NOT_GIVEN,
} StackEnd;

/* wait_kind_is_lock and wait_kind_is_for_work rely on the order of these groups. */
typedef enum {
    /* Locks. */
    WAIT_MUTEX,
    WAIT_RWLOCK,
    WAIT_STDIO,
    WAIT_MALLOC,
    WAIT_LOCK, /* some other lock of a runtime's */
    WAIT_FILE_LOCK,
    WAIT_MONITOR,
    /* Waits for work. */
    WAIT_CONDITION,
    WAIT_SEMAPHORE,
    WAIT_JOIN,
    WAIT_FUTEX,
    WAIT_POLL,
    WAIT_ACCEPT,
    WAIT_EVENT, /* reading an eventfd, a timerfd or the like */
    WAIT_SLEEP,
    WAIT_SIGNAL,
    WAIT_CHILD,
    /* Other things that hold a thread up. */
    WAIT_BARRIER,
    WAIT_FILE,
    WAIT_PIPE,
    WAIT_SOCKET,
    WAIT_IO, /* on a descriptor that could not be told */
    WAIT_KERNEL,
    WAIT_FROZEN,
    WAIT_COLLECTOR,
} WaitKind;

typedef enum {
    ORIGIN_ATTACHED,
    ORIGIN_LAUNCHED,
    ORIGIN_CORE,
    ORIGIN_FOLDED, /* another tool's stacks, with no threads, states or times */
    ORIGIN_CENSUS, /* what is alive on a heap: see census.h */
} Origin;

/* A garbage collection that stops the program, and its generation if that is known. */
typedef enum {
    COLLECTION_NONE,
    COLLECTION_SOME,
    COLLECTION_YOUNG,
    COLLECTION_OLD,
} Collection;

/* What a snapshot's weight counts. */
typedef enum {
    UNIT_NANOSECONDS,
    UNIT_SAMPLES,
    UNIT_BYTES, /* and then its count is of allocations, or of objects */
} Unit;

/* The names of an enumeration's values, as every format spells them. */
typedef struct {
    const char *const *names;
    unsigned count;
} Terms;

extern const Terms thread_states, unwind_methods, stack_ends, wait_kinds, origins, weight_units,
    collections;

/* The value that has this name; -1 if there is none. `name` may be NULL. */
int terms_find(const Terms *terms, const char *name);

const char *thread_state_name(ThreadState state);
const char *unwind_method_name(UnwindMethod method);
/* Whether the method can skip a caller or invent one. */
bool unwind_method_is_guess(UnwindMethod method);
/* A clause that says why the stack ends early; NULL for STACK_COMPLETE. */
const char *stack_end_reason(StackEnd end);
const char *wait_kind_name(WaitKind kind);
/* Whether this is how a thread with nothing to do waits, rather than one that is held up. */
bool wait_kind_is_for_work(WaitKind kind);
bool wait_kind_is_lock(WaitKind kind);
