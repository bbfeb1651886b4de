/*
 * A Hold keeps every thread of a process from running for as long as some work takes. Sleeping
 * threads whose system call a stop would affect are not stopped, but checked afterwards. SIGCHLD
 * must be blocked in every thread.
 */
#pragma once

#include "capture/harm.h"
#include "capture/method.h"

typedef struct {
    Process *process;
    /* Whether a thread stopped at `pc` should first run a little further. This is best effort. */
    bool (*is_unsafe_pc)(void *data, uint64_t pc);
    void (*work)(void *data); /* called on another thread */
    void *data;
    StopMode mode;   /* STOP_ALL interrupts even a thread that is inside a system call */
    int64_t held_ns; /* by all attempts so far */
    CaptureStats stats;
} Hold;

typedef enum {
    HOLD_KEPT,
    HOLD_BROKEN, /* a thread ran, so the work's result is invalid, or the work was not done */
    HOLD_TARGET_ENDED,
} HoldResult;

/*
 * Tries once to hold the process and call `work`. A sleeping thread that breaks the hold by waking
 * is stopped in the next attempt.
 */
HoldResult hold_attempt(Hold *hold);
