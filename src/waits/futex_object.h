/* The lock, condition or the like that a futex is part of, and its name. */
#pragma once

#include "waits/futex_use.h"

/* Processes that share its memory get the same object. */
const WaitObject *futex_object(Waits *waits, const Waiter *waiter, FutexUse use);

/* The mapping that the task's futex is in, if other processes may have it too; otherwise NULL. */
const Mapping *futex_shared_mapping(const Task *task);
