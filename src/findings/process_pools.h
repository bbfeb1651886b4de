/*
 * Python's multiprocessing.Pool replaces a worker that dies, but does not fail the task that it
 * had. These functions tell a wait for such a task from a wait for a slow one.
 */
#pragma once

#include "findings/wait_graph.h"

/* Whether the thread has waited long, with no time limit, for the result of a pool's task. */
bool awaits_process_pool(const WaitNode *node);

/* Whether all the workers of the process's pools were seen, and none has work in hand. */
bool process_pools_are_idle(const WaitGraph *graph, const WaitProcess *process);
