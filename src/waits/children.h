/* Waits for a child process, which is then the holder. */
#pragma once

#include "waits/context.h"

Wait wait4_wait(Waits *waits, Task *task);
Wait waitid_wait(Waits *waits, Task *task);
