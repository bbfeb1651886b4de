/*
 * A thread is trapped if its wait has no time limit, and every thread that could end it is trapped
 * too. Only a signal can move such a group of threads.
 */
#pragma once

#include "findings/wait_graph.h"

/* Sets `is_trapped` in every node. */
void mark_trapped(WaitGraph *graph);
