/* Counted calls, joined with the time that the samples found in them. */
#pragma once

#include "analysis/report.h"

typedef struct {
    const Frame *entry;
    uint64_t count;
    bool is_partial, is_inlined_somewhere;
    Amount time; /* in the counted copies and all that they call, on any thread */
} CallCost;

/* Returns a new array with a CallCost for each counted function. Filters do not apply. */
GArray *profile_call_costs(const Profile *profile);

/* NULL if the function was not counted. */
const CallCost *call_cost_of(const GArray *costs, const Function *function);

/* The wall-clock time of one call, as an estimate; 0 if no sample was in one. */
double call_cost_each_ns(const CallCost *cost);

/* As "12,345", or "≥12,345" if some may be missing. The caller frees it. */
char *call_count_text(const CallCost *cost);
/* As "41 µs", with "~" before it if few samples say so. The caller frees it. */
char *call_time_text(const CallCost *cost);

/* Appends a sentence to `caveats` for each thing that a count leaves out. */
void add_call_caveats(GPtrArray *caveats, const Report *report);
