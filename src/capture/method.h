/* Choosing the way to read a thread that is running, or that /proc hides. */
#pragma once

#include "capture/task_capture.h"

/* Which threads may be stopped. */
typedef enum {
    STOP_RUNNING, /* running ones, where that is harmless and a perf sample would show less */
    STOP_ALL,
    STOP_NONE,
} StopMode;

/* What a stop would be for. */
typedef enum {
    NEED_STACK,   /* only this thread's stack is wanted */
    NEED_INSTANT, /* it is to be still while other threads are read */
    NEED_LOCKS,   /* the same, and it may own a lock that other threads wait for */
    NEED_MEMORY,  /* its memory is to be read beyond its stack */
    NEED_HOLD,    /* a sample is of no use */
} Need;

Method method_choose(Task *task, StopMode mode, Need need);
/* Whether the method ends in a stop, at least if the thread is in user code. */
bool method_stops(Method method);

/* The least harmful method that needs no perf event. */
Method method_without_perf(Task *task, StopMode mode);

/*
 * Whether the thread spends so little time in the kernel that, if a sample in a system call lacks
 * its interpreted frames, a whole stack from just after the call serves better.
 */
bool method_may_skip_call(Task *task);
