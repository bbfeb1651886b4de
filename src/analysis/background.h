/*
 * A background thread waits for work in one function nearly all the time, and does next to none of
 * the process's work: an allocator's purger, say, or a timer. Counting it would only dilute the
 * shares of the threads that do work.
 */
#pragma once

#include "analysis/weights.h"

/*
 * Returns a new table of the background threads among `threads` (Thread), each with the Sample of
 * its usual wait. It never holds all of them.
 */
GHashTable *find_background_threads(Weights *weights, const GPtrArray *threads);

/* For a runtime's own thread: its longest wait for work if it nearly always waits; or NULL. */
const Sample *usual_wait_of_service(Weights *weights, const Thread *thread);
