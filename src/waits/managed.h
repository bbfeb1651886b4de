/* Waits that a language runtime has explained. */
#pragma once

#include "waits/context.h"

/* For a waiter whose insight has a wait. */
Blockage managed_identify(Waits *waits, const Waiter *waiter);

/* The same wait for a lock, with the owner that it has now. */
const Wait *managed_update(Waits *waits, Task *task, const Blockage *blockage);
