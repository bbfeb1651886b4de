/*
 * The allocation profiler behind `stackshot alloc`: one alloc sampler for each thread of a target.
 */
#pragma once

#include "process/target.h"
#include "unwind/locations.h"
#include "unwind/unwinder.h"

typedef struct Allocations Allocations;

/* Sampling may slow a thread by about `overhead` percent. The pointers must outlive the result. */
Allocations *allocations_new(Profile *profile, Target *target, Unwinder *unwinder,
                             Locations *locations, unsigned overhead);
void allocations_free(Allocations *allocations);

/* Sets the breakpoints. Fails if they cannot be set, or there is nothing to set them on. */
bool allocations_begin(Allocations *allocations, GError **error);

/* Reads hits and finds new threads. Returns the nanoseconds until it should be called again. */
int64_t allocations_tick(Allocations *allocations);

/* Removes the breakpoints, and adds what they saw to the profile. */
void allocations_end(Allocations *allocations);
