/* Puts the frames that a runtime keeps in its own data among a thread's native frames. */
#pragma once

#include "unwind/unwind.h"

/*
 * Inserts each managed frame into `frames` (RawFrame), just inside the native frame that holds its
 * anchor, or else at the outer end. Returns why the result ends.
 *
 * `arguments` (Argument) may be NULL. Otherwise it has those of the native frames, and it gets
 * those of the managed frames too, all with their new depths.
 */
StackEnd merge_managed_frames(GArray *frames, ManagedStack managed, GArray *arguments);
