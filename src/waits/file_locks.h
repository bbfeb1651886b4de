/* Waits for flock and fcntl locks, and the processes that hold them. */
#pragma once

#include "waits/context.h"

Wait flock_wait(Waits *waits, Task *task);
/* Of kind WAIT_KERNEL if the call is not one that takes a lock. */
Wait fcntl_wait(Waits *waits, Task *task);
