/*
 * A CoroutineSampler keeps the profile's logs of goroutines. All are read before the first snapshot
 * and after the last. At each snapshot, as many are read in turn as a small share of the time
 * allows.
 */
#pragma once

#include "unwind/locations.h"
#include "unwind/unwinder.h"
#include "waits/waits.h"

typedef struct CoroutineSampler CoroutineSampler;

/* All the arguments must outlive the result. */
CoroutineSampler *coroutine_sampler_new(Profile *profile, const Target *target, Unwinder *unwinder,
                                        Locations *locations, Waits *waits);
void coroutine_sampler_free(CoroutineSampler *sampler);

/* Reads the goroutines of each Go process: all of them if `is_whole`. `time_ns` never falls. */
void coroutine_sampler_read(CoroutineSampler *sampler, int64_t time_ns, bool is_whole);

/* Reads all the goroutines of each process whose last read left some out. */
void coroutine_sampler_catch_up(CoroutineSampler *sampler, int64_t time_ns);
