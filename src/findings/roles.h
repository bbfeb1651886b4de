/* Decides what kind of thing each thread waits for, from its stack and what it watches. */
#pragma once

#include "findings/wait_graph.h"

/* Sets the role, and the members that go with it, in each node that is not ROLE_WORKING already. */
void assign_roles(WaitGraph *graph);

/* Whether the channel is a connection of the process's own making that awaits a reply. */
bool channel_awaits_answer(const Channel *channel);
