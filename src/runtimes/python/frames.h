/* Reads a thread's Python frames. */
#pragma once

#include "runtimes/python/python.h"

/* Python's RuntimeClass.read_frames. It fills in the task's PythonThread. */
ManagedState python_read_frames(void *data, Task *task, ManagedRead how);

/* Fills in the frames of a thread that is not held still. Returns false if they kept changing. */
bool python_read_running_thread(Python *python, Task *task);
