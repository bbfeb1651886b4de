/*
 * What was seen while one thread's allocations were watched, and the estimate that it gives.
 *
 * A hit costs microseconds, which is often far more than the program takes between allocations.
 * So a second breakpoint, the probe, one instruction after the first, measures that cost as the
 * watch goes, and what is left of each gap is the program's own time.
 */
#pragma once

#include "profile/profile.h"

typedef struct {
    const Sample *sample;
    int64_t count, bytes;
} Allocated;

typedef struct {
    pid_t pid, tid;
    int64_t time_ns;
    GArray *allocated;     /* Allocated */
    double scale;          /* for the doors that were not watched */
    int64_t unwatched_ns;  /* of the thread's processor time, that it stands for besides its own */
    GArray *gaps, *probes; /* int64_t: from a hit to the next allocation, and to its probe */
    int64_t edges_ns[2];   /* before the first hit, and after the last */
} Watch;

/* `time_ns` is when it begins, since watching did. */
Watch *watch_new(pid_t pid, pid_t tid, int64_t time_ns);
void watch_free(Watch *watch);
/* Counts one allocation. `sample` must be interned. */
void watch_add(Watch *watch, const Sample *sample, int64_t bytes);

/* What a hit cost in it, by the median of its probes; 0 if they are too few. */
int64_t watch_hit_ns(Watch *watch);

/* Adds `watches` to the profile, scaled up. `hit_ns` is for those that measured no cost. */
void watches_add_to_profile(GPtrArray *watches, int64_t hit_ns, Profile *profile);
