/*
 * Stopping and releasing the threads of a running process.
 *
 * The kernel ties a tracee to one thread, so a Tracer belongs to the thread that made it. A
 * tracee that has not stopped cannot be detached, but the kernel lets it go when that thread
 * exits: so a thread whose tracer is spent must exit at once.
 *
 * SIGCHLD must be blocked in every thread, and not be ignored.
 */
#pragma once

#include <glib.h>
#include <signal.h>
#include <sys/types.h>

#include "arch/arch.h"

typedef struct Tracer Tracer;

typedef enum {
    TRACEE_DETACHED,
    TRACEE_ATTACHED, /* not stopped yet */
    TRACEE_STOPPED,
    TRACEE_REFUSED, /* it is exiting, or has another tracer, or is not ours to trace */
    TRACEE_LOST,    /* it exited, or took its process's ID in an exec */
} TraceeState;

typedef struct {
    pid_t tid;
    const Arch *arch;
    TraceeState state;
    struct {
        Syscall call;
        uint64_t sp, pc;
    } sleep; /* where /proc showed it just before the attach, if in a call */
    /* These hold from TRACEE_STOPPED until the next attach. */
    Registers registers;
    Syscall call;
    long result;         /* of `call` */
    bool was_blocked;    /* in `call`, to which it will return */
    bool got_eintr;      /* perhaps from the stop, and that could not be undone */
    bool awaits_restart; /* of `call`, at the release */
    bool job_stopped;
    int signal; /* one that it was about to receive, or 0 */
} Tracee;

/* Keeps Ctrl-Z and the like from this thread and those that it starts. Returns the old mask. */
sigset_t tracer_block_suspension(void);

Tracer *tracer_new(void);
void tracer_free(Tracer *tracer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tracer, tracer_free)

/* Whether a tracee is still attached that only this thread's exit can release. */
bool tracer_is_spent(const Tracer *tracer);

/* Every attach and its release come between these two. */
void tracer_begin(Tracer *tracer);
void tracer_end(Tracer *tracer);

/* Attaches without stopping the thread. Gives up after a few milliseconds behind an exec. */
void tracer_attach(Tracer *tracer, Tracee *tracee);
/* Asks an attached thread to stop. It runs no more of its own code, but may stay in the kernel. */
void tracer_interrupt(Tracee *tracee);
/* Updates an attached tracee's state, without waiting. */
void tracer_poll(Tracee *tracee);
/* Waits until some tracee may have stopped, or until `deadline` on the monotonic clock. */
void tracer_wait(Tracer *tracer, int64_t deadline);
/* Lets a stopped thread go on, with its signal and its system call as they were. */
void tracer_release(Tracer *tracer, Tracee *tracee);
