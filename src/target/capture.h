/*
 * Catching every thread of a target at one instant. Running threads are held; a sleeper is read
 * where it lies, and its run count proves afterwards that it lay there throughout.
 */
#pragma once

#include "target/target.h"

typedef enum {
    STOP_RUNNING,
    STOP_ALL,
} StopMode;

/* What one capture teaches the next. */
typedef struct {
    StopMode mode;
    int64_t quiet_after_ns;   /* threads still for this long are checked after the pause */
    int64_t dormant_after_ns; /* and those still for this long are not checked before it */
    unsigned failures;        /* attempts in a row that must be made again */
} Capturer;

typedef enum {
    CAPTURE_TAKEN,
    CAPTURE_AGAIN, /* not usable: try again now, on a new thread if the tracer is spent */
    CAPTURE_TARGET_ENDED,
} CaptureResult;

typedef struct {
    int64_t time; /* on the monotonic clock */
    int64_t pause_ns;
    bool torn; /* threads kept moving, so that the instant could not be proved */
} Capture;

Capturer capturer_new(StopMode mode);

/* After CAPTURE_TAKEN every live task of `target` holds what it was doing at the instant. */
CaptureResult capture_take(Capturer *capturer, Tracer *tracer, Target *target, Capture *capture);

/*
 * Gets all the registers of a task that was captured asleep, by waking it for a moment. Returns
 * false if its system call would show that, or if it has moved since. Raises `pause_ns` to the time
 * that it held the task.
 */
bool capture_all_registers(Tracer *tracer, Task *task, int64_t *pause_ns);
