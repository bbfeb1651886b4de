/*
 * Stopping and releasing the threads of a running process.
 *
 * The kernel ties a tracee to one thread, so a Tracer belongs to the thread that made it. A tracee
 * that has not stopped cannot be detached, but the kernel lets it go when that thread exits: so the
 * thread must exit at once when tracer_must_exit says so.
 *
 * SIGCHLD must be blocked in every thread, and not be ignored.
 */
#pragma once

#include <glib.h>
#include <poll.h>
#include <signal.h>
#include <sys/types.h>

#include "arch/arch.h"
#include "perf/stop_timer.h"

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
    } sleep;         /* where /proc showed it just before the attach, if in a call */
    StopTimer timer; /* open once it has been asked to stop in user code */
                     /* These are valid from TRACEE_STOPPED until the next attach. */
    Registers registers;
    Syscall call;
    long result;         /* of `call` */
    bool was_blocked;    /* in `call`, to which it will return */
    bool got_eintr;      /* `call` failed, perhaps from the stop, and cannot be restarted */
    bool awaits_restart; /* `call` is to be restarted at the release */
    bool job_stopped;
    bool by_timer; /* `timer` stopped it, so it is in no call */
    int signal;    /* the signal that it was about to receive, or 0 */
} Tracee;

/*
 * Blocks SIGTSTP, SIGTTIN and SIGTTOU in this thread and those that it starts, so that Ctrl-Z
 * cannot suspend stackshot while the target is stopped. Returns the old mask.
 */
sigset_t tracer_block_suspension(void);

Tracer *tracer_new(void);
void tracer_free(Tracer *tracer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tracer, tracer_free)

/* Whether a tracee is still attached that only this thread's exit can release. */
bool tracer_must_exit(const Tracer *tracer);

/* These start and stop the watchdog timer. Every tracer_attach must come between them. */
void tracer_begin(Tracer *tracer);
void tracer_end(Tracer *tracer);

/* Attaches without stopping the thread. Gives up after a few milliseconds if an exec blocks it. */
void tracer_attach(Tracer *tracer, Tracee *tracee);
/* Asks an attached thread to stop. It runs no more user code, but may stay in the kernel. */
void tracer_interrupt(Tracee *tracee);
/* Updates an attached tracee's state, without waiting. */
void tracer_poll(Tracee *tracee);
/*
 * Waits until some tracee may have stopped, one of `fds` (struct pollfd; may be NULL) is readable,
 * or `deadline` on the monotonic clock has come.
 */
void tracer_wait(Tracer *tracer, GArray *fds, int64_t deadline);
/* Detaches a stopped thread, with its signal and its system call as they were. */
void tracer_release(Tracer *tracer, Tracee *tracee);
