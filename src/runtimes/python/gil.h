/* The global interpreter lock (GIL), which a thread must hold to run Python code. */
#pragma once

#include "runtimes/python/python.h"

/*
 * Sets the `gil` and `holds_gil` of the task's PythonThread. With `is_final`, the task then counts
 * as the holder, or no longer does.
 */
void python_read_gil(Python *python, Task *task, bool is_final);

/* Whether `lock` is the address of a GIL that python_read_gil has met. */
bool python_is_gil(const Python *python, uint64_t lock);
/* The GIL that a futex is part of; 0 if none. */
uint64_t python_gil_at(const PythonThread *thread, uint64_t futex);

/* The thread that held the GIL when it was read for this snapshot; NULL if none did. */
const Task *python_gil_holder(const Python *python, uint64_t gil);
