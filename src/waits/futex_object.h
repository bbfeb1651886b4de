/* The object that a futex is part of, such as a lock or a condition variable, and its name. */
#pragma once

#include "waits/futex_use.h"

/*
 * Returns the object that the waiter sleeps on. One in shared memory is the same in all processes.
 */
const WaitObject *futex_object(Waits *waits, const Waiter *waiter, FutexUse use);

/* Returns the mapping of the task's futex if other processes may share it; otherwise NULL. */
const Mapping *futex_shared_mapping(const Task *task);
