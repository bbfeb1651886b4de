/*
 * A Go thread has two stacks: that of the goroutine that it runs, and its own, for the runtime and
 * for C. A copy from its sp has only one of them. A GoThread has the other, and where to go on in
 * it.
 */
#pragma once

#include "runtimes/go/g.h"

/* One read of the thread's m. */
typedef struct {
    uint64_t goroutine; /* the address of `g`; 0 if it runs none, or was not read */
    G g;
    uint64_t cgo_calls; /* how many it has ever made */
    uint64_t vdso_sp, vdso_pc;
    uint64_t system_sp;     /* where it left its own stack; 0 if that was not read */
    StackCopy stack;        /* the goroutine's; may be empty */
    StackCopy system_stack; /* from `system_sp` up */
} GoThreadRead;

typedef struct {
    GoThreadRead now;
    GoThreadRead before; /* for a perf sample, which `now` came after */
    bool is_still;       /* the thread did not run while `now` was read */
    bool is_proved;      /* the goroutine cannot have run between the copy of the stack and `now` */
    bool is_growing;     /* `now` found the runtime still moving the stack to a larger one */
    bool is_wanted;      /* a sample has needed these reads, so later ones get them too */
    uint64_t m;
    int64_t searched_at; /* for `m` */
} GoThread;

/* The ManagedReader of Go, whose `data` is the Go. */
ManagedState go_thread_read(void *data, Task *task, ManagedRead how);

/* What was read with the task's stack; NULL if nothing was. */
GoThread *go_thread_of(const Go *go, const Task *task);
