/*
 * The processor's breakpoints, as perf events. One changes no code and stops no thread, and it
 * goes when its descriptor does, even if stackshot is killed.
 */
#pragma once

#include <glib.h>
#include <linux/perf_event.h>
#include <stdint.h>
#include <sys/types.h>

enum {
    MOST_BREAKPOINTS = 4, /* for each thread */
};

/* One that is disabled, and that an exec removes. */
struct perf_event_attr breakpoint_at(uint64_t address);

/* Returns its descriptor, or -1 with errno set. `leader` is -1 or its group's first. */
int breakpoint_open(struct perf_event_attr *attributes, pid_t tid, int leader);

/* How often it has been hit. */
uint64_t breakpoint_count(int fd);

/* Explains such an errno. */
void breakpoint_set_error(int code, GError **error);

/* Measures, on the calling thread, what one hit of such a breakpoint costs; 0 if it cannot. */
int64_t breakpoint_measure_hit_ns(void);
