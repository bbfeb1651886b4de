/* The call summary: time by function. */
#pragma once

#include "analysis/tally.h"

typedef struct {
    const Function *function;
    const Frame *example; /* one of its frames */
    Amount total;         /* on the stack, once a sample however deep the recursion */
    Amount self;          /* innermost */
    Amount running;       /* the part of `total` in which the thread was running */
    unsigned depth;       /* the nearest that it comes to the root */
} FunctionCost;

typedef struct {
    Amount all, running;
    GPtrArray *functions; /* FunctionCost, by total, and then callers before callees */
} Summary;

typedef enum {
    SUMMARY_EVERY_FRAME = 0,
    SUMMARY_ESSENTIAL_FRAMES = 1 << 0,
    SUMMARY_RUNNING_ONLY = 1 << 1,
} SummaryFlags;

/* Sums up an array of Tally. The result points into their profile. */
Summary *summary_new(const GArray *tallies, SummaryFlags flags);
void summary_free(Summary *summary);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Summary, summary_free)

/* The function's row; NULL if it was in no sample. */
const FunctionCost *summary_find(const Summary *summary, const Function *function);

/* Returns a new array of all its rows, with the most time of their own first. */
GPtrArray *summary_rows_by_self(const Summary *summary);

/* Returns a new array of the `limit` or fewer most telling rows, in the summary's order. */
GPtrArray *summary_pick_rows(const Summary *summary, unsigned limit);
