/* The findings on Node's event loop and on the pool of threads behind it. */
#pragma once

#include "findings/wait_graph.h"

/* Whether the process is Node, with its event loop parked and no JavaScript or task under way. */
bool event_loop_is_idle(const WaitProcess *process);
