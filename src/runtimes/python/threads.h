/* Python's threads: the PyThreadState of each task, and its threading.Thread. */
#pragma once

#include "runtimes/python/python.h"

/* The task's PythonThread, which is made on first use. */
PythonThread *python_thread_of(Task *task);

/* Sets the Python's `tid_offset`. */
void python_find_tid_offset(Python *python);

/* The task that has this pthread_t; NULL if none does. */
Task *python_task_of_pthread(const Python *python, uint64_t pthread);

/* Brings the thread's `state` up to date, and returns its innermost frame; 0 if it has none. */
uint64_t python_find_thread_state(Python *python, Task *task);

/* The name that the program gave the thread, which the profile owns; NULL if it has none. */
const char *python_thread_name(const Python *python, PythonThread *thread);

/* The task that a threading.Thread stands for; NULL if unknown. */
Task *python_task_of_object(const Python *python, uint64_t object);
