/* A GoPlace is one address in Go code, with what it takes to get from its frame to the caller's. */
#pragma once

#include "runtimes/runtimes.h"

/* What is special about some of the runtime's functions. Only their names show it. */
typedef enum {
    GO_PLAIN,
    GO_ROOT,
    GO_INJECTED,      /* a signal handler made it look as if the interrupted code had called it */
    GO_DETACHES,      /* it takes the goroutine off its thread, which goes on to other work */
    GO_SIGNAL_RETURN, /* the trampoline that calls sigreturn(2) */
    GO_CALLED_BY_C,   /* it switches from the thread's own stack to the goroutine's */
    /* These switch from the goroutine's stack to the thread's own. */
    GO_CALLS_RUNTIME,
    GO_CALLS_C,
    GO_CALLS_VDSO,
    GO_GROWS_STACK,
} GoRole;

typedef struct {
    uint64_t pc;
    uint64_t address; /* in the current instruction: for a caller, inside its call */
    ManagedCode *code;
    GoRole role;
    int32_t frame_size; /* see GoFrameSize; negative if the caller cannot be found by it */
    bool may_hold_lock; /* see held_locks.h */
} GoPlace;

struct Go;

GoRole go_role_of(const char *function);

static inline bool go_role_switches_stacks(GoRole role)
{
    return role >= GO_CALLS_RUNTIME;
}

/* `made_call` says that `pc` is a return address. NULL outside Go code. `go` owns the result. */
const GoPlace *go_place_at(struct Go *go, uint64_t pc, bool made_call);

/*
 * Finds the registers of the caller of the frame at `place`, on the same stack. `caller` may be
 * `registers`. Returns STACK_COMPLETE, or the reason that it failed.
 */
StackEnd go_find_caller(const Arch *arch, const GoPlace *place, const StackCopy *stack,
                        const Registers *registers, Registers *caller);

/* Whether the pc of that caller is a return address. */
static inline bool go_caller_made_call(const GoPlace *place)
{
    return place->role != GO_INJECTED;
}
