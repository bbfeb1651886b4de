/*
 * A capture is the state of every thread of a target, at one instant where that can be had without
 * harm.
 *
 * A sleeping thread is read from /proc without being woken, and its unchanged run count proves
 * afterwards that it slept throughout. A running thread is sampled by a perf event, or stopped with
 * ptrace; method.h chooses. Each task's `valid` then says when what was read of it was true.
 */
#pragma once

#include "capture/pause.h"
#include "process/target.h"

typedef struct {
    StopMode mode;
    bool wants_memory; /* the threads' variables are to be read, and not only their frames */
    /* A stop for the instant's sake alone is not worth keeping a debugger from attaching. */
    bool yields_to_debuggers;
    /* Called for each process before its threads are read, to set its `managed_reader`; or NULL. */
    void (*prepare_process)(void *data, Process *process);
    void *data;
} CaptureOptions;

/* The state that carries over from one capture to the next. */
typedef struct Capturer Capturer;

typedef enum {
    CAPTURE_TAKEN,
    CAPTURE_AGAIN, /* not usable: call capture_take again, on a new thread if tracer_must_exit */
    CAPTURE_TARGET_ENDED,
} CaptureResult;

typedef struct {
    int64_t time; /* on the monotonic clock */
    int64_t pause_ns;
    int64_t skew_ns; /* how far apart the threads were read; 0 if one instant is proved */
} Capture;

/* `target` must outlive the result. */
Capturer *capturer_new(Target *target, CaptureOptions options);
void capturer_free(Capturer *capturer);
const CaptureStats *capturer_stats(const Capturer *capturer);

/*
 * Makes one attempt at a capture, in two calls. If tracer_must_exit after one, the next must be
 * made on a new thread. So no thread stays attached while the second waits for queued threads.
 *
 * After CAPTURE_TAKEN from both, `capture` is filled in, and every live task of the target holds
 * what its thread was doing.
 */
CaptureResult capture_take(Capturer *capturer, Tracer *tracer);
CaptureResult capture_finish(Capturer *capturer, Tracer *tracer, Capture *capture);

/* Makes later captures cheaper. Call it once a capture has been consumed. */
void capture_prepare_next(Capturer *capturer);

/*
 * Gets all the registers of a task that was captured asleep, by stopping it briefly. Returns false
 * if the target could notice the stop, or if the thread has run since the capture. Raises
 * `*pause_ns` to the time that the stop took, if that is longer.
 */
bool capture_all_registers(Capturer *capturer, Tracer *tracer, Task *task, int64_t *pause_ns);
