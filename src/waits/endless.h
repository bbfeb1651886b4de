/* Futex waits that can never end, although no lock names an owner that is gone. */
#pragma once

#include "waits/context.h"

/* Marks the wait as `unobtainable` if it is private and the task is its process's only thread. */
void endless_check_alone(Task *task, Wait *wait);

/* The same for a task in pthread_cond_destroy, if another thread waits on that condition. */
void endless_check_destroyed(Waits *waits, Task *task, Wait *wait);
