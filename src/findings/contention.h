/* What other findings need to know of the finding "Idle pool". */
#pragma once

#include "findings/context.h"

/*
 * Whether a thread that waits for a lock is in a leader/followers pool: one thread waits for work
 * while it holds the lock, and the others queue on the lock for their turn.
 */
bool waits_in_idle_pool(FindingContext *context, const ThreadSpan *waiter);
