/*
 * The enumerations of the profile model, and their names. enums.c lists the names in the same order
 * as the values, so change both together.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/units.h"

typedef enum {
    THREAD_RUNNING, /* on a CPU, or in the run queue */
    THREAD_SLEEPING,
    THREAD_DISK, /* in an uninterruptible sleep */
    THREAD_STOPPED,
} ThreadState;

/* How the unwinder found a frame from the frame of its callee. */
typedef enum {
    UNWOUND_BY_REGISTERS, /* the innermost frame */
    UNWOUND_BY_CFI,
    UNWOUND_BY_PROLOGUE,
    UNWOUND_BY_EPILOGUE,
    UNWOUND_BY_FRAME_POINTER,
    UNWOUND_BY_SCAN,
    UNWOUND_BY_KERNEL,  /* the kernel unwinds its own stacks, and follows Go's frame pointers */
    UNWOUND_BY_RUNTIME, /* read from an interpreter's or a virtual machine's own records */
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
    STACK_BEYOND_SAMPLE,
    STACK_NOT_SAMPLED,
    STACK_NOT_SAFE_TO_STOP,
    STACK_LACKS_MANAGED_FRAMES,
    STACK_MOVED,
    STACK_BETWEEN_FRAMES,
} StackEnd;

/* wait_kind_is_lock and wait_kind_is_for_work rely on the order of these groups. */
typedef enum {
    /* Locks. */
    WAIT_MUTEX,
    WAIT_RWLOCK,
    WAIT_STDIO,
    WAIT_MALLOC,
    WAIT_LOCK, /* any other lock of a language runtime */
    WAIT_FILE_LOCK,
    WAIT_GIL, /* an interpreter's global lock */
    WAIT_MONITOR,
    /* Waits for work. */
    WAIT_CONDITION,
    WAIT_SEMAPHORE,
    WAIT_JOIN,
    WAIT_FUTURE,  /* for the result of work that it has handed to others */
    WAIT_CHANNEL, /* of Go: to receive, to send, or in a select */
    WAIT_FUTEX,
    WAIT_POLL,
    WAIT_ACCEPT,
    WAIT_EVENT, /* reading an eventfd, a timerfd or the like */
    WAIT_SLEEP,
    WAIT_SIGNAL,
    WAIT_CHILD,
    /* Other waits, which block a thread that has work to do. */
    WAIT_BARRIER,
    WAIT_FILE,
    WAIT_PIPE,
    WAIT_SOCKET,
    WAIT_IO, /* on a file descriptor whose type is unknown */
    WAIT_KERNEL,
    WAIT_FROZEN,    /* in a frozen cgroup */
    WAIT_COLLECTOR, /* for the garbage collector */
} WaitKind;

typedef enum {
    ORIGIN_ATTACHED,
    ORIGIN_LAUNCHED,
    ORIGIN_CORE,
    ORIGIN_FOLDED,        /* another tool's stacks, with no threads, states or times */
    ORIGIN_HEAP_SNAPSHOT, /* the live objects of a heap: see heap_snapshot.h */
} Origin;

/* A stop-the-world garbage collection, and its generation if that is known. */
typedef enum {
    COLLECTION_NONE,
    COLLECTION_SAFEPOINT, /* a JVM stops the world for other work too */
    COLLECTION_SOME,      /* of an unknown generation */
    COLLECTION_YOUNG,
    COLLECTION_OLD,
} Collection;

/* The language runtime whose program a frame is in. */
typedef enum {
    RUNTIME_NONE,
    RUNTIME_PYTHON,
    RUNTIME_GO,
    RUNTIME_JVM,
    RUNTIME_V8,
    RUNTIME_MONO,
} RuntimeKind;

/* What a snapshot's weight counts. */
typedef enum {
    UNIT_NANOSECONDS,
    UNIT_SAMPLES,
    UNIT_BYTES,  /* Snapshot.count then counts allocations or objects */
    UNIT_WEIGHT, /* of folded stacks whose numbers are not samples, so that no error is known */
} Unit;

/* The names of an enumeration's values, as every format spells them. */
typedef struct {
    const char *const *names;
    unsigned count;
} EnumNames;

extern const EnumNames thread_states, unwind_methods, stack_ends, wait_kinds, origins, weight_units,
    collections, runtime_kinds;

/* Returns the value that has this name, or -1 if there is none. `name` may be NULL. */
int enum_names_find(const EnumNames *names, const char *name);

/* The *_name functions return a value's static name, as in EnumNames. */
const char *thread_state_name(ThreadState state);
const char *unwind_method_name(UnwindMethod method);
/* Whether the method can skip a caller or invent one. */
bool unwind_method_is_guess(UnwindMethod method);
/* A clause that says why the stack ends early; NULL for STACK_COMPLETE. */
const char *stack_end_reason(StackEnd end);
/* NULL for RUNTIME_NONE. */
const char *runtime_kind_name(RuntimeKind kind);
const char *wait_kind_name(WaitKind kind);
/* Whether an idle thread waits in this way for new work, as opposed to being blocked. */
bool wait_kind_is_for_work(WaitKind kind);
/* Whether the wait is to acquire a lock. */
bool wait_kind_is_lock(WaitKind kind);
