/* Waits on a futex: locks and their owners, joins, condition variables and the like. */
#pragma once

#include "waits/context.h"

/* Identifies the wait of a thread that is asleep in futex(2). */
WaitState futex_identify(Waits *waits, const Waiter *waiter);

/* Returns the same wait, with the owner that the lock had in the latest capture. */
const Wait *futex_update(Waits *waits, Task *task, const WaitState *wait_state);

/*
 * Where newer versions sleep on a futex after the kernel has refused a lock, glibc before 2.31
 * calls pause(2). Returns that wait if the waiter is in such a pause; otherwise NULL.
 */
const Wait *futex_refusal_in_pause(Waits *waits, const Waiter *waiter);
