/* Which perf timers this user may open on this machine, and safely. */
#pragma once

#include <stdbool.h>

typedef enum {
    PERF_ACCESS_NONE,
    PERF_ACCESS_USER_ONLY, /* an event must have exclude_kernel */
    PERF_ACCESS_FULL,
} PerfAccess;

/*
 * The first call finds out, and can take 20 ms: the kernel waits for an RCU grace period when the
 * first perf event on the machine is opened. One event then stays open, to spare the others that.
 */
PerfAccess perf_access(void);

/* The value of kernel.perf_event_paranoid; 0 if it cannot be read. */
int perf_paranoid_level(void);
/* A clause that says what limits the access, as "kernel.perf_event_paranoid is 3". Free it. */
char *perf_access_cause(void);
/* A clause that says how to get full access. */
const char *perf_access_remedy(void);

/* Whether that release of Linux, as uname(2) gives it, may deadlock when a timer event fires. */
bool perf_timers_hang_kernel(const char *release);
/*
 * Whether an event's signal is pending before its thread runs on. Under PREEMPT_RT a kernel thread
 * sends it later, when the thread may be in a system call.
 */
bool perf_signals_are_prompt(void);
