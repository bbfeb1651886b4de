/* Waits that only a language runtime can identify, such as one for a Mono monitor. */
#pragma once

#include "waits/context.h"

/* Identifies the wait of a waiter whose `runtime_state.has_wait` is set. */
WaitState managed_identify(Waits *waits, const Waiter *waiter);

/* Returns the same wait for a lock, with the owner that the lock has now. */
const Wait *managed_update(Waits *waits, Task *task, const WaitState *wait_state);
