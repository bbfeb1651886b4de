/* Telling when a stop has made a transfer return early, which is the one harm that it can do. */
#pragma once

#include "target/task.h"

/* Whether the task's last stop ended a call that would otherwise have moved all that it was asked.
 */
bool transfer_was_cut_short(const Task *task);
