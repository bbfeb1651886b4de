/* Reading a thread by stopping it, with a timer or an interrupt.  Private to this folder. */
#pragma once

#include "capture/pause.h"

/* Attaches, and arms a timer that stops the thread in user code. False if that cannot be done. */
bool stop_step_begin_timer(Pause *pause, Task *task);
/* Whether to give up on the timer, because the thread has fallen asleep or stays in the kernel. */
bool stop_step_is_timer_overdue(const Pause *pause, Task *task);

/* Only attaches, so that several threads can then be interrupted together. */
void stop_step_begin_interrupt(Pause *pause, Task *task);
/* Interrupts a thread that has been attached for that, and does nothing to others. */
void stop_step_interrupt(Pause *pause, Task *task);

/* Returns whether the thread has stopped or is gone, and then its reading is done. */
bool stop_step_poll(Pause *pause, Task *task);
