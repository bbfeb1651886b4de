/*
 * Keeping a whole process still for as long as some work takes. Sleepers that would notice a stop
 * are left to lie, and checked afterwards. SIGCHLD must be blocked in every thread.
 */
#pragma once

#include "target/process.h"

typedef struct {
    Process *process;
    /* Whether a running thread had better go on a little first. That is tried, not promised. */
    bool (*is_ill_timed)(void *data, uint64_t pc);
    void (*work)(void *data); /* called on another thread */
    void *data;
    int64_t held_ns; /* by all attempts so far */
} Hold;

typedef enum {
    HOLD_KEPT,
    HOLD_BROKEN, /* a thread moved, so the work is void, if it was done at all */
    HOLD_TARGET_ENDED,
} HoldResult;

/* One attempt. A sleeper that breaks it is stopped in the next. */
HoldResult hold_attempt(Hold *hold);
