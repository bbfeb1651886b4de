/* A CallCost is a function's exact call count (--calls), with the time sampled inside it. */
#pragma once

#include "analysis/report.h"

typedef struct {
    const Frame *entry;
    uint64_t count;
    bool is_partial, is_inlined_somewhere;
    Amount time; /* in the function's non-inlined copies and their callees, on any thread */
} CallCost;

/* Returns a new array with a CallCost for each counted function. Filters do not apply. */
GArray *profile_call_costs(const Profile *profile);

/* NULL if the function was not counted. */
const CallCost *call_cost_of(const GArray *costs, const Function *function);

/*
 * Whether the stack's innermost address is the breakpoint on a counted function. Such a sample is
 * the overhead of counting.
 */
bool call_is_being_counted(const Profile *profile, const Stack *stack);
/* The wall-clock time of one call, as an estimate; 0 if no sample was in one. */
double call_cost_each_ns(const CallCost *cost);

/* The count, as "12,345", or "≥12,345" if calls may have been missed. The caller frees it. */
char *call_count_text(const CallCost *cost);
/*
 * The time per call, as "41 µs", "~41 µs" if it rests on few samples, or "-" if it is unknown. The
 * caller frees it.
 */
char *call_time_text(const CallCost *cost);

/* Appends a sentence to `caveats` for each thing that a count leaves out. */
void add_call_caveats(GPtrArray *caveats, const Report *report);
