/* Exact counts of the calls of a few functions, taken while a target is sampled. */
#pragma once

#include "process/target.h"
#include "unwind/locations.h"
#include "unwind/unwinder.h"

typedef struct CallCounts CallCounts;

/* `names` (const char) are as function_lookup takes them. All four must outlive the result. */
CallCounts *call_counts_new(Profile *profile, Target *target, Unwinder *unwinder,
                            const GPtrArray *names);
void call_counts_free(CallCounts *counts);

/*
 * Begins to count. `is_late` says that the program may have run already. A name that is not found
 * is an error only for a process that was attached to and that has no JIT compiler.
 */
bool call_counts_begin(CallCounts *counts, bool is_late, GError **error);

/*
 * Looks for the functions in code that was loaded, compiled or executed since. It is rate-limited.
 */
void call_counts_update(CallCounts *counts);

/* Ends the counting, and puts the counts and their notes into the profile. */
void call_counts_end(CallCounts *counts, Locations *locations);
/* Sets each count's `may_be_inlined`. Call it once the debug information is loaded. */
void call_counts_describe(const CallCounts *counts);
