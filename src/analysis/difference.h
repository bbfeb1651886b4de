/* A Difference is the comparison of two reports, function by function, for `stackshot diff`. */
#pragma once

#include "analysis/report.h"

typedef struct {
    const char *name; /* builds differ in their addresses and paths, so only names are matched */
    double before, after; /* totals, which include the function's callees */
    double self_change;
    int64_t count_change; /* in the number of objects, between two heap snapshots */
    double margin;        /* a change of less than this is within sampling error, at 95% */
} Change;

typedef struct {
    const Report *before, *after;
    /* Two whole runs or heap snapshots are compared by weight, and anything else by share. */
    bool is_absolute;
    double whole_before, whole_after; /* each profile's weight if is_absolute; otherwise 1 */
    GArray *changes;                  /* Change: the significant ones first, and then by size */
} Difference;

/* Whether the two measure the same kind of thing. */
bool difference_is_possible(const Profile *before, const Profile *after);

/* Both reports must outlive the result. */
Difference *difference_new(const Report *before, const Report *after);
void difference_free(Difference *difference);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Difference, difference_free)

/* Whether a side's number of samples is unknown. Each margin then covers any possible change. */
bool difference_lacks_margins(const Difference *difference);

/* Whether the change is larger than its margin of sampling error. */
bool change_is_significant(const Change *change);
