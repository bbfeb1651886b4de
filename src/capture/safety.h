/*
 * The rules for when a thread may be attached, signalled or interrupted without the target being
 * able to tell.
 */
#pragma once

#include "capture/task_capture.h"

/* False if the thread has been harmed before or its process is crashing. No option overrides it. */
bool may_ever_attach(Task *task);

/* The same, and false too if being traced for a moment could change what the process does. */
bool may_attach(Task *task);
/* The same, and false too if a signal that the process ignores is likely to come meanwhile. */
bool may_attach_unnoticed(Task *task);

/*
 * The signal with which a StopTimer may stop the thread in this capture: one that it ignores, and
 * has never been seen to block. 0 if there is none, or if the thread may not be attached.
 */
int stop_signal_of(Task *task);
/* In a call such as sigtimedwait, /proc does not show the mask that the thread otherwise has. */
void note_signal_mask_swap(Task *task);
/* Notes the signals that the thread blocks now, and makes stop_signal_of choose again. */
void recheck_stop_signal(Task *task);
/*
 * For a thread that was just sampled in user code: whether its true signal mask is known. That
 * takes a read before the sample and one after it, with no sleep between them.
 */
bool confirm_signal_mask(Task *task);

/* Whether the thread has lately made reads or writes that an interrupt could have cut short. */
bool makes_long_transfers(Task *task);

/* For a thread that is attached: whether it has begun to die of a signal, and may dump core. */
bool is_dying(Task *task);

/* Whether a thread that was read asleep would go back to exactly that state after an interrupt. */
bool can_wake_unnoticed(const Task *task);
