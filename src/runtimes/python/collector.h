/* Python's garbage collector, which runs on whichever thread sets it off. */
#pragma once

#include "runtimes/python/python.h"

/* Sets the thread's `collection` and `collection_number`. Call it after python_read_gil. */
void python_read_collector(Python *python, PythonThread *thread);

/* The collection that the task, with these native frames (RuntimeFrame), is running; if any. */
Collection python_collection_of(Python *python, Task *task, const GArray *frames);

/* Python's RuntimeClass.count_collections. */
bool python_count_collections(void *python, uint64_t *young, uint64_t *old);
