/*
 * A stall is one long episode in which a thread that normally returns to its wait within moments,
 * such as an event loop, stayed away from it.
 *
 * Snapshots can miss the brief returns of a busy thread. So a run of snapshots is a stall only if
 * chance cannot explain it: either the thread is seldom away from its wait, or the whole run is
 * inside one call in which the thread is seldom seen.
 */
#pragma once

#include "analysis/report.h"
#include "base/clock.h"

#define DEFAULT_STALL_NS (100 * NS_PER_MS)

typedef struct {
    const Thread *thread;
    unsigned first, count; /* its snapshots */
    int64_t start_ns, duration_ns;
    bool is_in_event_loop; /* the thread's usual wait is a poll, so other work waited too */
} Stall;

/* Returns a new array of the stalls (Stall) that began and ended in the report, in time order. */
GArray *report_stalls(const Report *report);

/*
 * Whether a thread that is away from its wait, mostly in `sample`, is only doing what Go's threads
 * do. One that runs a goroutine for long leaves the next to another, so that is no stall.
 */
bool stall_is_usual_for_go(const Report *report, const Thread *thread, const Sample *sample);
