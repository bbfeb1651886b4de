/* Waits in poll(2), select(2) and epoll_wait(2), with a summary of the descriptors waited on. */
#pragma once

#include "waits/context.h"

/* Each describes the wait of a task that is blocked in a system call of that family. */
Wait poll_wait(Waits *waits, Task *task);
Wait select_wait(Waits *waits, Task *task);
Wait epoll_set_wait(Waits *waits, Task *task);

/* The flow that those poll events wait for; FLOW_NONE if both ways or neither. */
Flow poll_flow(int events);

/* Each returns a new array of the descriptors (struct pollfd); NULL if they cannot be read. */
GArray *read_poll_list(Task *task, const Syscall *call);
GArray *read_select_list(Task *task, const Syscall *call);
GArray *read_epoll_set(pid_t tid, int fd);
