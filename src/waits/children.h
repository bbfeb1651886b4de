/* Waits for a child process. The children that could end the wait are its holders. */
#pragma once

#include "waits/context.h"

/* Each describes the wait of a task that is blocked in the system call of that name. */
Wait wait4_wait(Waits *waits, Task *task);
Wait waitid_wait(Waits *waits, Task *task);

/* Returns a new array of the children (unsigned) of the task's process, the task's own first. */
GArray *task_children(const Task *task);
