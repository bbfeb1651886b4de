/*
 * A Pause is a set of threads that are read together, each by its own Method. Those that are
 * stopped stay stopped until the pause ends.
 */
#pragma once

#include "capture/harm.h"
#include "capture/method.h"

typedef struct {
    Tracer *tracer;
    StopMode mode;
    const GPtrArray *processes; /* Process: whose idle perf events may be closed to make room */
    CaptureStats *stats;
    bool is_last_attempt; /* a refused attach is then taken to mean that a debugger has attached */
    bool must_stop;       /* a sample is of no use, so a thread gets longer to reach user code */

    /* The rest is set by the pause. */
    GPtrArray *tasks;       /* every Task that it has tried to read */
    int64_t began, ended;   /* times of the first stop and the last release; 0 if none */
    unsigned refused_count; /* live threads that had to be interrupted, and could not be attached */
    int64_t gave_up_at;     /* on a thread that is attached and running; 0 if on none */
    int64_t spin_until;
    int own_cpu;            /* on which it began */
    int64_t yielded_at;     /* when it first slept to wait for the threads added last; or 0 */
    bool awaits_deep_stack; /* of a running thread, which only a stop gives whole */
    bool is_prepared, has_ended;
} Pause;

/* Call it once the first members are set. */
void pause_init(Pause *pause);
void pause_clear(Pause *pause);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Pause, pause_clear)

/*
 * Reads `tasks` (Task), each by the `method` in its TaskCapture. While any thread is attached, it
 * waits only briefly for those that are queued for a CPU or slow to stop, unless none is stopped
 * yet and a stack would be cut.
 */
void pause_add(Pause *pause, const GPtrArray *tasks);

/* Waits until all the threads are read, or until `deadline`. For a pause that is long anyway. */
void pause_await(Pause *pause, int64_t deadline);

/* Releases one stopped thread before the end. */
void pause_release(Pause *pause, Task *task);

/*
 * Releases the stopped threads. An interrupted thread that is slow to stop runs no more user code,
 * so it is recorded and released when it does stop. A thread that never stops leaves
 * tracer_must_exit true.
 */
void pause_end(Pause *pause);

/*
 * After pause_end, waits for the samples of the threads that were queued for a CPU. It attaches to
 * nothing, so `tracer` may be a new thread's. Returns whether there were any such threads.
 */
bool pause_await_samples(Pause *pause, Tracer *tracer);
