/* Waits on a futex: locks and their owners, joins, conditions and the rest. */
#pragma once

#include "waits/context.h"

/* For a waiter that is asleep in futex(2). */
Blockage futex_identify(Waits *waits, const Waiter *waiter);

/* The same wait, with the owner that the lock had in the latest capture. */
const Wait *futex_update(Waits *waits, Task *task, const Blockage *blockage);
