/* Waits for flock(2) and fcntl(2) locks, and the processes that hold them. */
#pragma once

#include "waits/context.h"

/* The wait of a task that is blocked in flock(2). */
Wait flock_wait(Waits *waits, Task *task);
/*
 * The same for fcntl(2). Its kind is WAIT_KERNEL unless the command is one that waits for a lock.
 */
Wait fcntl_wait(Waits *waits, Task *task);
