/* The system call that a stop has interrupted, and making it go on as if none had. */
#pragma once

#include "target/tracer.h"

/*
 * Fills in the registers and the call of a thread that has just stopped. If the stop made the
 * call fail, it will begin again. False if the thread is gone.
 */
bool stopped_call_read(Tracee *tracee);

/* Call it just before the release. A signal that has come by then still interrupts the call. */
void stopped_call_resume(Tracee *tracee);
