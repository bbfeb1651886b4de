/*
 * A sample window is a period in which one thread's allocations were recorded. Totals are estimated
 * by scaling each window up to the time that was not sampled.
 *
 * A breakpoint hit costs microseconds, often far more than the program takes between allocations.
 * So a calibration breakpoint, one instruction after an alloc function's own, measures that cost
 * during the window. What is left of each gap between hits is the program's own time.
 */
#pragma once

#include "profile/profile.h"

typedef struct {
    const Sample *sample;
    int64_t count, bytes;
    double scale; /* makes up for the windows in which its alloc function had no breakpoint */
} Allocated;

typedef struct {
    pid_t pid, tid;
    int64_t time_ns;
    GArray *allocated; /* Allocated */
    bool is_complete;  /* it is part of continuous sampling, with a breakpoint on every function */
    bool is_cut_short; /* it ended at a hit, since no more were allowed */
    bool is_bursty;    /* its thread ran too briefly between sleeps for windows to fall at random */
    int64_t unsampled_ns;        /* CPU time between windows that this one stands for */
    GArray *gaps, *calibrations; /* int64_t: ns from a hit to the next alloc or calibration hit */
    int64_t edges_ns[2];         /* before the first hit, and after the last */
} SampleWindow;

/* `time_ns` is when the window begins, counted from the start of sampling. */
SampleWindow *sample_window_new(pid_t pid, pid_t tid, int64_t time_ns);
void sample_window_free(SampleWindow *window);
/* Counts one allocation. `sample` must be interned. */
void sample_window_add(SampleWindow *window, const Sample *sample, int64_t bytes, double scale);

/* Returns the cost of a hit in the window: the median of its calibrations, or 0 if too few. */
int64_t sample_window_hit_ns(SampleWindow *window);

/* How much of an estimate there is reason to doubt. All but `scale` are in bytes. */
typedef struct {
    double total;
    double scale;  /* allocations estimated for each one seen */
    double margin; /* of `total`, by chance alone, at 95% confidence */
    double dense;  /* scaled up from gaps that are too short to time */
    double bursty; /* scaled up from threads that run in brief bursts */
    double sparse; /* scaled up from threads that had too few windows */
    double rare;   /* what rare large blocks would have added, had they been scaled up */
} EstimateQuality;

/*
 * Adds `windows` to the profile, scaled up, except that a large block that few windows saw counts
 * only once. `hit_ns` is for windows with too few calibrations.
 */
EstimateQuality sample_windows_add_to_profile(GPtrArray *windows, int64_t hit_ns, Profile *profile);
