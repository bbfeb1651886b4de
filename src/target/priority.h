/*
 * Getting a processor at once. A sampler that had to queue would run when the target gives its
 * processor up, and so find it asleep too often; one preempted in a pause would prolong it.
 */
#pragma once

#include <stdbool.h>

/* Of the calling thread. A scheduling policy that the user chose is left alone. */
typedef struct {
    bool may_change, may_be_real_time;
    int nice;
} Priority;

/* Also asks for the shortest time slice, which needs no privilege. */
Priority priority_get(void);

/* Takes the lowest real-time priority, if that is allowed. */
void priority_raise(Priority *priority);
void priority_restore(const Priority *priority);
