/*
 * Some locks record no owner, but are held only inside one known call. The stacks then show who
 * must hold them. If more than one thread could, no owner is given.
 */
#pragma once

#include "findings/wait_graph.h"

/* Sets `initializer` in each node that waits for a static's guard, call_once or pthread_once. */
void find_initializers(WaitGraph *graph);

/* Whether a signal handler waits for a lock of the C library that the interrupted call holds. */
bool handler_wants_own_lock(const WaitNode *node);

/* The name of the call that the sample's innermost signal handler interrupted; or NULL. */
const char *interrupted_call(const Sample *sample);
