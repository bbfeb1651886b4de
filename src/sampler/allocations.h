/* Watching the allocations of every thread of a target. */
#pragma once

#include "sampler/collector.h"

typedef struct Allocations Allocations;

/* Watching may slow a thread by about `overhead` percent. The rest must outlive the result. */
Allocations *allocations_new(Profile *profile, Target *target, const Collector *collector,
                             unsigned overhead);
void allocations_free(Allocations *allocations);

/* Sets the breakpoints. Fails if they cannot be set, or there is nothing to set them on. */
bool allocations_begin(Allocations *allocations, GError **error);

/* Does what is due, and returns how soon to call it again. */
int64_t allocations_tick(Allocations *allocations);

/* Removes the breakpoints, and adds what they saw to the profile. */
void allocations_end(Allocations *allocations);
