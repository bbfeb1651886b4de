/* Waits on one file, pipe or socket, and the processes at its other end. */
#pragma once

#include "waits/context.h"

/*
 * Reads what the task's `fd` referred to at the capture. Returns false if it may have been closed
 * or reused since. Clear `descriptor` either way.
 */
bool descriptor_at_instant(Waits *waits, Task *task, int fd, Descriptor *descriptor);

/* Returns the descriptor's path, or a socket's protocol and address. The caller frees it. */
char *descriptor_name(Waits *waits, const Descriptor *descriptor);

/* Returns the descriptor's WaitObject. Files with one path but different inodes get one each. */
const WaitObject *descriptor_object(Waits *waits, const Descriptor *descriptor);

typedef struct {
    const Descriptor *own;
    Flow flow;
} PipeEnd;

/* A query for the processes that have the other end of a pipe. `end` must outlive it. */
OpenerQuery pipe_end_query(const PipeEnd *end, pid_t waiter_pid);

/* A wait for data to flow through `fd`. Its kind is WAIT_IO if `fd` could not be identified. */
Wait descriptor_wait(Waits *waits, Task *task, int fd, Flow flow);

/*
 * The same for a call such as splice(2), which moves data between two descriptors. Only a pipe or a
 * socket can cause an interruptible sleep, so the wait is on whichever of the two is one.
 */
Wait descriptor_pair_wait(Waits *waits, Task *task, int from, int to);

/* A wait on the file whose path is the string at `address` in the task's memory. */
Wait path_wait(Waits *waits, Task *task, uint64_t address);
