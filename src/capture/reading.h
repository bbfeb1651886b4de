/* Carries one thread of a Pause through the steps that read it.  Private to this folder. */
#pragma once

#include "capture/pause.h"

/* Takes the first step of the task's method. For METHOD_INTERRUPT that is only the attach. */
void reading_begin(Pause *pause, Task *task);

/* Takes whatever step is due, without waiting. */
void reading_advance(Pause *pause, Task *task);

/* Gives up on a stop in user code that has not come, and samples the thread instead. */
void reading_give_up_stop(Pause *pause, Task *task);
/* Gives up on the thread, and records that it has no stack unless it is now asleep. */
void reading_give_up(Task *task, StackEnd why);
