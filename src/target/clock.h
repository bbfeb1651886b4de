/* The monotonic clock in nanoseconds: GLib's counts microseconds, too coarse for a pause. */
#pragma once

#include <time.h>

#include "profile/terms.h"

static inline int64_t clock_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

/* A negative `ns` counts as zero. */
static inline struct timespec clock_timespec(int64_t ns)
{
    return ns > 0 ? (struct timespec){ns / NS_PER_SECOND, ns % NS_PER_SECOND}
                  : (struct timespec){0};
}
