/*
 * Tells when a sleeping thread last ran, from se.exec_start in /proc/PID/task/TID/sched.
 *
 * That time is on the scheduler's own clock for the thread's CPU, which leaves out interrupts and
 * stolen time. So each CPU's clock has an offset of its own, which a thread of ours measures there.
 */
#pragma once

#include "process/task.h"

/* Sets `time` on the monotonic clock. False if it cannot be told, or the thread has run again. */
bool sleep_clock_last_ran(Task *task, int64_t *time);
