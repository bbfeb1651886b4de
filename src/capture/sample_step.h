/* Reading a thread from a perf sample.  Private to this folder. */
#pragma once

#include "capture/pause.h"

/* Arms the thread's event. If it cannot have one, begins the next best step. */
void sample_step_begin(Pause *pause, Task *task);

/* For STEP_AWAIT_SAMPLE: takes the sample if it has come, and begins a stop if that is needed. */
void sample_step_advance(Pause *pause, Task *task);
/* For STEP_AWAIT_EVENT: tries again, if other samples may have made room. */
void sample_step_retry(Pause *pause, Task *task);
