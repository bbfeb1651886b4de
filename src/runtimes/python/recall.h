/*
 * Finds the Python frames of a sample that is read long after it was taken, as an allocation's is.
 * Its registers say which instruction each call of the evaluator was at. The functions that own
 * those, and the callers that ran in the same call, are recalled from other reads of the thread.
 */
#pragma once

#include "runtimes/python/python.h"

/* Python's RuntimeClass.recall_stack. */
ManagedStack python_recall_stack(void *data, Task *task, const StackCopy *stack,
                                 const GArray *native, StackEnd end);
