/* Matches a thread's Python frames with the native frames that are running them. */
#pragma once

#include "runtimes/python/python.h"

/* Python's RuntimeClass.managed_stack. */
ManagedStack python_managed_stack(void *data, Task *task, const GArray *native, StackEnd end);
