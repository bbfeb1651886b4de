/*
 * A stopped call is the system call that a ptrace stop interrupted. The kernel restarts most calls,
 * but some, such as epoll_wait, fail with EINTR. stackshot restarts those, so that the target does
 * not notice the stop.
 */
#pragma once

#include "capture/tracer.h"

/*
 * Fills in the registers and the call of a thread that has just stopped. If the stop made the call
 * fail with EINTR, arranges a restart where that is safe. Returns false if the thread is gone.
 */
bool stopped_call_read(Tracee *tracee);

/*
 * Completes that restart; call it just before PTRACE_DETACH. A signal with a handler that has
 * arrived by then still interrupts the call.
 */
void stopped_call_resume(Tracee *tracee);
