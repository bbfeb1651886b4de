/*
 * A SpanSet is a set of spans of any threads, such as the samples that a finding rests on. This
 * file splits such sets by a key, sums them, and estimates their sampling error.
 */
#pragma once

#include "analysis/tally.h"

typedef struct {
    const Thread *thread;
    Span span;
    Amount amount;
    /*
     * It is not in a snapshot, and `span` says only roughly when it was. It is a CpuSample, or the
     * queued time that a sample stands for although it was not queued, or the reverse, or time in
     * sleeps that no sample caught.
     */
    bool is_extra;
} ThreadSpan;

/* A span with the weight of its snapshots. */
static inline ThreadSpan thread_span(const Profile *profile, const Thread *thread, Span span)
{
    return (ThreadSpan){thread, span, amount_of_span(profile, &span), false};
}

typedef struct {
    const Profile *profile;
    GArray *items; /* ThreadSpan */
    Amount amount; /* the sum of the items */
} SpanSet;

SpanSet *span_set_new(const Profile *profile);
void span_set_free(SpanSet *set);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpanSet, span_set_free)

void span_set_add(SpanSet *set, ThreadSpan item);
/* Adds all the thread's spans, with the weights of their snapshots and whatever the filters. */
void span_set_add_thread(SpanSet *set, const Thread *thread);
void span_set_add_all(SpanSet *set, const SpanSet *more);

static inline const ThreadSpan *span_set_at(const SpanSet *set, unsigned index)
{
    return &g_array_index(set->items, ThreadSpan, index);
}

/* The span that covers the most snapshots. The set must not be empty. */
const ThreadSpan *span_set_longest(const SpanSet *set);

/* Returns a new string that names the sample's part of a split, or NULL to leave the sample out. */
typedef char *(*KeyFunction)(const Sample *sample, void *data);

/* KeyFunctions that put the matching samples into one part, and leave the rest out. */
char *key_if_running(const Sample *sample, void *unused); /* on a CPU or queued */
char *key_if_on_cpu(const Sample *sample, void *unused);
char *key_if_awaiting_work(const Sample *sample, void *unused);
/* Returns a new array of the parts (SpanSet), largest first. */
GPtrArray *span_set_split(const SpanSet *set, KeyFunction key_of, void *data);
/* The same, with a part for each thread. */
GPtrArray *span_set_split_by_thread(const SpanSet *set);
/* The largest part, which the caller frees; empty if there is none. */
SpanSet *span_set_largest(const SpanSet *set, KeyFunction key_of, void *data);
/* The largest part's share of the set's weight. `key_of` is called with NULL for its data. */
double share_with_key(const SpanSet *set, KeyFunction key_of);

/* Returns a new array of the indexes (unsigned) of the snapshots that show the set, ascending. */
GArray *span_set_snapshots(const SpanSet *set);
/* The number of snapshots that the set covers, as profile_span_trials counts them. An extra item
 * counts for the snapshot that it is next to. */
uint64_t span_set_count_snapshots(const SpanSet *set);

/* Returns a new array with a Tally for each distinct sample. */
GArray *span_set_tally(const SpanSet *set);

/*
 * The relative error, at 95% confidence, of bytes that were scaled up from sample windows. It comes
 * from the differences between the windows, and is 0 if none of the set's bytes is an estimate.
 */
double span_set_margin(const SpanSet *set);

typedef struct {
    double value, low, high;
    bool lacks_interval; /* the number of samples is unknown, so the bounds must not be shown */
} Share;

/*
 * A fraction with its 95% Wilson interval. The threads of a snapshot are not independent, so each
 * snapshot counts as one trial, which can only make the interval too wide.
 */
Share share_with_interval(double value, uint64_t snapshots);

/*
 * The same for the weight of `part` in `whole`. If the weights have scaled the samples of `part`
 * up, they are fewer than its share suggests, and the interval is wider.
 */
Share share_of_amount(Amount part, Amount whole, uint64_t snapshots);
