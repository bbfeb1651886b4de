/* The monotonic clock in nanoseconds. GLib's microseconds are too coarse to time a pause. */
#pragma once

#include <stdbool.h>
#include <time.h>

#include "base/units.h"

static inline int64_t clock_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

/* Converts nanoseconds to a timespec. A negative `ns` counts as zero. */
static inline struct timespec clock_timespec(int64_t ns)
{
    return ns > 0 ? (struct timespec){ns / NS_PER_SECOND, ns % NS_PER_SECOND}
                  : (struct timespec){0};
}

/* The times from `from` to `until` on that clock, both included. Empty if `until` is earlier. */
typedef struct {
    int64_t from, until;
} TimeRange;

static inline TimeRange time_range_at(int64_t time)
{
    return (TimeRange){time, time};
}

static inline TimeRange time_range_overlap(TimeRange a, TimeRange b)
{
    return (TimeRange){a.from > b.from ? a.from : b.from, a.until < b.until ? a.until : b.until};
}

static inline bool time_range_is_empty(TimeRange range)
{
    return range.until < range.from;
}
