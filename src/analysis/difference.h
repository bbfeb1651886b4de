/* What changed between two reports. */
#pragma once

#include "analysis/report.h"

typedef struct {
    const char *name; /* builds differ in their addresses and paths, so only names are matched */
    double before, after; /* with all that it calls */
    double self_change;
    int64_t count_change; /* of objects, between two censuses */
    double margin;        /* a change of less than this is within sampling error, at 95% */
} Change;

typedef struct {
    const Report *before, *after;
    /* Two whole runs or censuses are compared by their weights, and anything else by shares. */
    bool is_absolute;
    double whole_before, whole_after;
    GArray *changes; /* Change: first those beyond their margins, and each lot largest first */
} Difference;

/* Whether the two measure the same kind of thing. */
bool difference_is_possible(const Profile *before, const Profile *after);

/* Both must outlive the result. */
Difference *difference_new(const Report *before, const Report *after);
void difference_free(Difference *difference);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Difference, difference_free)

bool change_is_significant(const Change *change);
