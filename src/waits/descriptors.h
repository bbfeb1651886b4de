/* Waits on one file, pipe or socket, and who is at its other end. */
#pragma once

#include "waits/context.h"

/*
 * Reads what the task's `fd` was at the instant. Returns false if it may have been reused since.
 * Clear `descriptor` either way.
 */
bool descriptor_at_instant(Waits *waits, Task *task, int fd, Descriptor *descriptor);

/* The path, or the protocol and address. The caller frees it. */
char *descriptor_name(Waits *waits, const Descriptor *descriptor);

/* The object of that name, which a namesake in another file system does not share. */
const WaitObject *descriptor_object(Waits *waits, const Descriptor *descriptor);

/* A wait for data to flow through `fd`: of kind WAIT_IO if that could not be told. */
Wait descriptor_wait(Waits *waits, Task *task, int fd, Flow flow);

/* The same for a call that moves data between two. Only a pipe or socket can put it to sleep. */
Wait descriptor_pair_wait(Waits *waits, Task *task, int from, int to);

/* A wait on the file whose path is at `address`. */
Wait path_wait(Waits *waits, Task *task, uint64_t address);
