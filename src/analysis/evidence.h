/* The samples that a finding rests on, and how sure they make it. */
#pragma once

#include "analysis/tally.h"

typedef struct {
    const Thread *thread;
    Span span;
} Sighting;

typedef struct {
    const Profile *profile;
    GArray *sightings; /* Sighting */
    Amount amount;
} Evidence;

Evidence *evidence_new(const Profile *profile);
void evidence_free(Evidence *evidence);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Evidence, evidence_free)

void evidence_add(Evidence *evidence, Sighting sighting);
/* Adds all that the thread did. */
void evidence_add_thread(Evidence *evidence, const Thread *thread);
void evidence_add_all(Evidence *evidence, const Evidence *more);

static inline const Sighting *evidence_at(const Evidence *evidence, unsigned index)
{
    return &g_array_index(evidence->sightings, Sighting, index);
}

/* The sighting that lasted longest. There must be one. */
const Sighting *evidence_longest(const Evidence *evidence);

/* Returns a new key for the part that a sample belongs to, or NULL to leave it out. */
typedef char *(*KeyFunction)(const Sample *sample, void *data);

/* Returns a new array of the parts (Evidence), largest first. */
GPtrArray *evidence_split(const Evidence *evidence, KeyFunction key_of, void *data);
/* The same, with a part for each thread. */
GPtrArray *evidence_split_by_thread(const Evidence *evidence);
/* The largest part, which the caller frees; empty if there is none. */
Evidence *evidence_largest(const Evidence *evidence, KeyFunction key_of, void *data);

/* Returns a new array of the snapshots (unsigned) that have any of it, ascending. */
GArray *evidence_snapshots(const Evidence *evidence);
/* How many those are, as profile_span_trials counts them. */
uint64_t evidence_count_snapshots(const Evidence *evidence);

/* Returns a new array with a Tally for each distinct sample. */
GArray *evidence_tally(const Evidence *evidence);

/*
 * For bytes that are scaled up from watches: the fraction of them by which they may be out, at
 * 95%, as the watches' differences show it. It is 0 if none is an estimate.
 */
double evidence_margin(const Evidence *evidence);

typedef struct {
    double value, low, high;
} Share;

/*
 * A fraction with its 95% Wilson interval. The threads of a snapshot are not independent, so each
 * snapshot counts as one trial, which errs on the wide side.
 */
Share share_with_interval(double value, uint64_t snapshots);
