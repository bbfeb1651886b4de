/* Which samples a report counts. The rest can still hold locks that these wait for. */
#pragma once

#include "profile/profile.h"

typedef enum {
    ANY_STATE,
    ONLY_RUNNING,
    ONLY_WAITING,
} StateFilter;

/* A member that is NULL or 0 lets everything through. */
typedef struct {
    GArray *tids;            /* unsigned */
    GPtrArray *thread_globs; /* const char */
    StateFilter state;
    GRegex *focus, *ignore; /* for the names of the functions on a stack */
    int64_t from_ns, to_ns; /* these are applied to the profile, by filter_cut */
} Filter;

bool filter_is_set(const Filter *filter);
/* Drops the profile's snapshots that are outside the filter's times. */
void filter_cut(const Filter *filter, Profile *profile);

bool filter_passes_thread(const Filter *filter, const Thread *thread);
/* It may be slow, so remember the answer. */
bool filter_passes_sample(const Filter *filter, const Sample *sample);
