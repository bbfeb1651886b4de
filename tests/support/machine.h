/*
 * What this machine and this user can do, for deciding on skips. Each probe asks the kernel
 * directly and uses none of stackshot's code, so that a fault in stackshot cannot skip a test.
 */
#pragma once

#include "support/outcome.h"

#ifdef __aarch64__
#define ON_AARCH64 true
#else
#define ON_AARCH64 false
#endif

#define SKIP_UNLESS_ROOT() SKIP_UNLESS(is_root(), "needs root")
bool is_root(void);

/* For a target that is built only on x86-64, or not by a cross compiler. */
#define SKIP_UNLESS_BUILT(name)                                                                    \
    SKIP_UNLESS(target_is_built(name), "the target is not built for this machine")
/* Always true on plain x86-64, where a missing target must fail its test. */
bool target_is_built(const char *name);

#define SKIP_UNLESS_INSTALLED(name) SKIP_UNLESS(is_installed(name), name " is not installed")
bool is_installed(const char *program);

/* Whether scripts/check-systems is running the targets in a root of their own. */
bool has_system_root(void);

/* For a target that does not call PR_SET_PTRACER. */
#define SKIP_UNDER_YAMA() SKIP_UNLESS(can_trace_any(), "Yama forbids attaching to the target")
bool can_trace_any(void);

#define NO_BREAKPOINTS "hardware breakpoints cannot be used here"
#define SKIP_WITHOUT_BREAKPOINTS() SKIP_UNLESS(can_set_breakpoints(), NO_BREAKPOINTS)
/* Whether this user can set x86-64 hardware breakpoints, and whether every user can. */
bool can_set_breakpoints(void);
bool anyone_can_set_breakpoints(void);

#define NO_PERF_EVENTS "perf events cannot be opened here"
#define SKIP_WITHOUT_PERF_EVENTS() SKIP_UNLESS(can_open_perf_events(false), NO_PERF_EVENTS)
#define SKIP_WITHOUT_KERNEL_SAMPLES()                                                              \
    SKIP_UNLESS(can_open_perf_events(true), "perf events cannot sample the kernel here")
bool can_open_perf_events(bool in_kernel);
bool anyone_can_open_perf_events(void);

#define NO_CORE_FILES "the kernel does not write cores to the working directory"
bool kernel_dumps_here(void);

#define NO_NAMESPACES "mount and PID namespaces cannot be created here"
bool can_create_namespaces(void);

/* Whether a waking thread can preempt a running one: by SCHED_FIFO, or Linux 6.12's short slice. */
bool can_preempt(void);

/* How many times slower than real hardware this machine is, from $SLOWNESS; 1 by default. */
int slowness(void);

/* The highest CPU that this process may run on. */
int last_allowed_cpu(void);
