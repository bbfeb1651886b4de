/*
 * The sampler thread's scheduling priority, raised so that it gets a CPU at once. A sampler that
 * had to queue would run when the target gives up its CPU, and so find the target asleep too often.
 * A sampler that was preempted during a pause would prolong the pause.
 */
#pragma once

#include <stdbool.h>

/* The calling thread's settings. A policy other than SCHED_OTHER is the user's, and is kept. */
typedef struct {
    bool may_change, may_be_real_time;
    int nice;
} Priority;

/* Reads the settings, and asks for the shortest time slice, which needs no privilege. */
Priority priority_get(void);

/* Switches to the lowest SCHED_FIFO priority, if that is allowed. */
void priority_raise(Priority *priority);
/* Returns to SCHED_OTHER, with the original nice value and the shortest time slice. */
void priority_restore(const Priority *priority);
