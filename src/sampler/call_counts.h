/* Exact counts of the calls of a few functions, taken while a target is sampled. */
#pragma once

#include "sampler/locations.h"
#include "sampler/stacks.h"
#include "target/target.h"

typedef struct CallCounts CallCounts;

/* `names` (const char) are as entries_find takes them. All four must outlive the result. */
CallCounts *call_counts_new(Profile *profile, Target *target, Stacks *stacks,
                            const GPtrArray *names);
void call_counts_free(CallCounts *counts);

/*
 * Begins to count. With `is_late`, the program may have run already. A name that is not found is
 * an error only if the profile is of a running process that compiles no code.
 */
bool call_counts_begin(CallCounts *counts, bool is_late, GError **error);

/* Looks for them in what has been loaded, compiled or executed since. It keeps to a budget. */
void call_counts_update(CallCounts *counts);

/* Ends the counting, and puts the counts and their notes into the profile. */
void call_counts_end(CallCounts *counts, Locations *locations);
/* Adds what only the debug information can tell, once that is loaded. */
void call_counts_describe(const CallCounts *counts);
