/* Wakes a sleeping thread for the registers that /proc does not show. */
#pragma once

#include "capture/harm.h"

/* As capture_all_registers. Any harm is counted in `stats`. */
bool sleeper_read_registers(Tracer *tracer, Task *task, CaptureStats *stats, int64_t *pause_ns);
