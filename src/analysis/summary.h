/* A Summary is the call summary's data: the total and self time of each function. */
#pragma once

#include "analysis/tally.h"

typedef struct {
    const Function *function;
    const Frame *example; /* one of its frames */
    Amount total;         /* anywhere on the stack; recursion counts once in a sample */
    Amount self;          /* as the innermost frame */
    Amount running;       /* the part of `total` in which the thread was running or queued */
    unsigned depth;       /* its smallest distance from the root of a stack */
} FunctionCost;

typedef struct {
    Amount all, running;
    GPtrArray *functions; /* FunctionCost, by total, and then callers before callees */
} Summary;

typedef enum {
    SUMMARY_EVERY_FRAME = 0,
    SUMMARY_FILTERED_FRAMES = 1 << 0,
    SUMMARY_RUNNING_ONLY = 1 << 1, /* on a CPU */
    SUMMARY_KERNEL_FRAMES = 1 << 2,
} SummaryFlags;

/* Sums up an array of Tally. The result points into their profile. */
Summary *summary_new(const GArray *tallies, SummaryFlags flags);
void summary_free(Summary *summary);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Summary, summary_free)

/* The function's row; NULL if it was in no sample. */
const FunctionCost *summary_find(const Summary *summary, const Function *function);

/* Returns a new array of all the rows (FunctionCost), largest self time first. */
GPtrArray *summary_rows_by_self(const Summary *summary);

/*
 * Returns a new array of at most `max_rows` rows (FunctionCost), in the summary's order. Up to half
 * are chosen for their self time, and the rest for their total time.
 */
GPtrArray *summary_pick_rows(const Summary *summary, unsigned max_rows);
