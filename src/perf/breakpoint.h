/*
 * Hardware execution breakpoints, as perf events. A breakpoint changes no code and stops no thread.
 * The kernel removes it when its descriptor is closed, even if stackshot is killed.
 */
#pragma once

#include <glib.h>
#include <linux/perf_event.h>
#include <stdint.h>
#include <sys/types.h>

#include "perf/event.h"

enum {
    MAX_BREAKPOINTS = 4, /* for each thread */
};

/* The attributes of a breakpoint at `address` that starts disabled, and that an exec removes. */
struct perf_event_attr breakpoint_attributes(uint64_t address);

/* Sets `error` to the cause and remedy for `code`, the errno of a breakpoint's perf_event_open. */
void breakpoint_set_error(int code, GError **error);

/* Measures the cost of one breakpoint hit on the calling thread; 0 if no breakpoint can be set. */
int64_t breakpoint_measure_hit_ns(void);
