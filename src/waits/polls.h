/* Waits on several descriptors at once, with a digest of what they watch. */
#pragma once

#include "waits/context.h"

Wait poll_wait(Waits *waits, Task *task);
Wait select_wait(Waits *waits, Task *task);
Wait epoll_set_wait(Waits *waits, Task *task);
