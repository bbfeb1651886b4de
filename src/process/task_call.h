/* What it takes the thread's memory to know of its system call. */
#pragma once

#include "process/task.h"

/*
 * Reads a struct timespec or timeval that is an argument of the thread's system call. `fraction` is
 * in the struct's own unit. Returns false if it is unreadable or negative.
 */
bool task_read_time(const Task *task, uint64_t address, int64_t *seconds, int64_t *fraction);

/* Whether the thread's system call is one like poll, with a timeout of zero. */
bool task_has_zero_timeout(const Task *task);

/* The number of `call`, or of the call that it restarts. Call it before the task records `call`. */
long task_original_call_number(const Task *task, const Syscall *call, const Registers *registers);
/* Replaces a recorded socketcall(2) with the call that it stands for. */
void task_unpack_socket_call(Task *task);
