/*
 * The frames of a thread that is not stopped. A glimpse is one quick read of its links, which may
 * be torn. But taking a perf sample keeps a thread still for some microseconds, so one of the
 * glimpses around a sample usually has the frames of that very moment.
 *
 * The glimpses that are returned last until the thread's next glimpse.
 */
#pragma once

#include "runtimes/python/python.h"

/* Takes a glimpse, and keeps it with the last few. */
void python_glimpse(Python *python, Task *task);

/*
 * Replaces the kept glimpses with new ones. A thread that is queued for a CPU is still until it
 * gets one, and stackshot may be asleep by then.
 */
void python_prepare_for_sample(Python *python, Task *task);

/* The glimpse that goes with the task's perf sample; NULL if none does. */
const Glimpse *python_sampled_glimpse(Python *python, Task *task);

/* The last of several new glimpses in a row that agree; NULL if the frames keep changing. */
const Glimpse *python_steady_glimpse(Python *python, Task *task);
