/* Deciding whether the total of sampled allocations is good enough to show. */
#pragma once

#include "probes/sample_window.h"

/* What happened in the target where no breakpoint could see it. */
typedef struct {
    int64_t watched_ns;     /* the CPU time of threads while they had a sampler */
    int64_t unwatched_ns;   /* that of new threads before they had one */
    unsigned watched_count; /* the threads that had a sampler */
    unsigned late_count;    /* those of them that were found after sampling began */
    unsigned started_count; /* the threads and processes that they started */
    unsigned refused_count; /* the threads on which no breakpoint could be set */
    int64_t mapped_bytes;   /* memory that was mapped in large steps outside complete windows */
    bool took_turns;        /* there were more alloc functions than breakpoints */
} AllocCoverage;

/* Sets `total_unknown` if the total may be out by more than 15%, and adds a note that says why. */
void alloc_verdict_apply(const EstimateQuality *quality, const AllocCoverage *coverage,
                         Profile *profile);
