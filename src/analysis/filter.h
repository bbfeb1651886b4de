/*
 * A Filter selects the samples that a report counts. A thread that is filtered out can still be
 * named as the holder of a lock.
 */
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
    int64_t from_ns, to_ns; /* applied to the profile itself, by filter_apply_time_window */
} Filter;

/* Whether any member restricts the samples. */
bool filter_is_set(const Filter *filter);
/* Drops the profile's snapshots that are outside the filter's times. */
void filter_apply_time_window(const Filter *filter, Profile *profile);

/* Tests the thread's ID against `tids`. */
bool filter_passes_thread(const Filter *filter, const Thread *thread);
/* Tests the state, thread name and stack. It runs regular expressions, so cache the result. */
bool filter_passes_sample(const Filter *filter, const Sample *sample);
