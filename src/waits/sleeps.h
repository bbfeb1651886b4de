/* Sleeps, with the length that was asked for. */
#pragma once

#include "waits/context.h"

Wait nanosleep_wait(Waits *waits, Task *task);
Wait clock_nanosleep_wait(Waits *waits, Task *task);
/* For a call of the poll family that has nothing to watch. */
Wait empty_poll_wait(Waits *waits, Task *task);
