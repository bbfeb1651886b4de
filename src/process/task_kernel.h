/* What /proc shows of where in the kernel a task is. */
#pragma once

#include "process/task.h"

/* Fills in `kernel_stack_text`, if that is permitted and the thread is still in the same sleep. */
void task_read_kernel_stack(Task *task);
/* Sets `last_switch` from the kernel stack, if the thread is off its CPU and that is permitted. */
void task_find_last_switch(Task *task);
/* The kernel function (wchan) that the task sleeps in; NULL if unknown. The caller frees it. */
char *task_kernel_function(Task *task);

/* Fills in `kernel_stack_text` with no check that the thread has stayed where it was. */
void task_copy_kernel_stack(Task *task);
/* Frees the kernel stack in both its forms. */
void task_forget_kernel_stack(Task *task);
