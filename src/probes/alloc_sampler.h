/*
 * An alloc sampler decides when one thread's alloc functions have breakpoints on them.
 *
 * The thread earns credit as time passes, and each hit spends some. While the credit lasts, the
 * breakpoints stay on. Otherwise the thread's CPU time is cut into slots, and each slot gets one
 * short sample window at a random place in it.
 */
#pragma once

#include <errno.h>

#include "probes/alloc_functions.h"
#include "probes/alloc_verdict.h"
#include "probes/sample_window.h"
#include "unwind/locations.h"

/* The state that all alloc samplers share. */
typedef struct {
    Profile *profile;
    Unwinder *unwinder;
    Locations *locations;
    GRand *random;
    GPtrArray *windows;  /* SampleWindow */
    GHashTable *classes; /* Location, by vtable */
    int64_t start;
    double cost_share;         /* the share of each thread's time that hits may take */
    int64_t hit_ns;            /* the cost of one hit, as a moving average */
    int64_t spare_credit_ns;   /* for new threads, so that a stream of them costs no more */
    int64_t spare_bytes;       /* of memory that may still be locked for ring buffers */
    unsigned small_ring_count; /* the samplers that have not enlarged their ring buffer */
    int arm_errno;             /* of the last window that could not begin, or 0 */
    AllocCoverage coverage;
} AllocShared;

#define ALLOC_MAX_CREDIT_NS (20 * NS_PER_MS)

/* Whether the errno from setting a breakpoint says only that its thread is exiting. */
static inline bool is_exit_error(int code)
{
    return code == ESRCH || code == ENODEV;
}

typedef struct AllocSampler AllocSampler;

/*
 * Begins to sample `task`. With `has_full_budget` it starts with the most credit and a large ring
 * buffer. Returns NULL, with errno set, on failure. The pointers must outlive the result.
 */
AllocSampler *alloc_sampler_new(AllocShared *shared, Task *task, const AllocFunctions *functions,
                                bool has_full_budget);
/* Also ends the open window, and adds it to `shared->windows`. */
void alloc_sampler_free(AllocSampler *sampler);

/* Reads the hits, and begins or ends a window if that is due. Call it about every millisecond. */
void alloc_sampler_tick(AllocSampler *sampler);

/* The CPU time that the thread had used before the sampler was made; 0 if that is unknown. */
int64_t alloc_sampler_prior_cpu_ns(const AllocSampler *sampler);

/* Tells the sampler that its Task has been freed. Only alloc_sampler_free may follow. */
void alloc_sampler_forget_task(AllocSampler *sampler);
