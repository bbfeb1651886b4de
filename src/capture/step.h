/* What the steps that read a thread have in common.  Private to this folder. */
#pragma once

#include "capture/pause.h"

/* How soon to look whether a thread has fallen asleep instead of answering. */
#define FIRST_CHECK_NS (80 * NS_PER_US)
/* An event for user code that stays silent for this much CPU time shows a thread in the kernel. */
#define KERNEL_SILENCE_NS (100 * NS_PER_US)

/* Makes `step` the task's current one, and sets the time of its first check. */
void step_begin(Pause *pause, Task *task, Step step);
void step_finish(Task *task);

/* If so, also sets the time of the next. The checks thin out the longer the step has lasted. */
bool step_is_check_due(TaskCapture *capture);

/* Whether /proc now shows the thread, or shows that it is gone. */
bool has_stopped_running(Task *task);

/*
 * Whether the silent event `fd` has counted over `silence_ns` since the first such call in this
 * step. The count tells a thread that is in the kernel from one that is queued for a CPU.
 */
bool step_stays_in_kernel(TaskCapture *capture, int fd, int64_t silence_ns);

/*
 * Marks the task as queued if that is why it answered late. A thread that stackshot itself pushed
 * off its CPU does not count as queued for that time.
 */
void step_note_if_queued(const Pause *pause, Task *task, int64_t answered_at);
