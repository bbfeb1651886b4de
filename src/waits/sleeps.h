/* Waits that are only sleeps, with the length of time that was asked for. */
#pragma once

#include "waits/context.h"

/* Each describes the wait of a task that is blocked in the system call of that name. */
Wait nanosleep_wait(Waits *waits, Task *task);
Wait clock_nanosleep_wait(Waits *waits, Task *task);
/* For poll or select with no descriptors: a sleep, or with no timeout a wait for a signal. */
Wait poll_without_fds_wait(Waits *waits, Task *task);
