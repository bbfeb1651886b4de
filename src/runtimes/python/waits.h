/* What Python's sleeping threads wait for, in the program's own terms. */
#pragma once

#include "runtimes/python/python.h"

/* Fills in the wait of a task that sleeps on a futex, if Python knows more than the kernel. */
void python_identify_wait(Python *python, Task *task, const GArray *frames,
                          RuntimeThreadState *state);

/* Python's RuntimeClass.read_lock. */
ManagedLock python_read_lock(void *data, Task *waiter, uint64_t lock);
