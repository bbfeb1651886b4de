/*
 * Recognizes a sleep that a stop interrupted, once the thread is back in it. Private to this
 * folder.
 */
#pragma once

#include "process/task.h"

/* Fills in the task's `wakeup`. `counts` are as of the stop, or NULL if they could not be read. */
void forced_wakeup_record(Task *task, const RunCounts *counts);

/*
 * Whether the thread has run at most once since we woke it, as it must to go back to sleep, and the
 * bytes at its sp are unchanged.
 */
bool forced_wakeup_is_same_sleep(const Task *task);
