/*
 * Weights say how much time each sample stands for.
 *
 * Taking a snapshot disturbs the scheduler, so snapshots alone misjudge how much a thread runs. The
 * scheduler's counts therefore fix how much of a thread's time was on a CPU, queued and asleep, and
 * the samples only divide each of those parts. Without such counts, a sample has the weight of its
 * snapshot.
 */
#pragma once

#include "analysis/span_set.h"

typedef struct Weights Weights;

/* `profile` must outlive the result. */
Weights *weights_new(const Profile *profile);
void weights_free(Weights *weights);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Weights, weights_free)

/*
 * Returns a new set of all the thread's time, in time order: its spans, and the extra items that
 * ThreadSpan describes. Some of their samples belong to `weights`.
 */
SpanSet *weights_spans(Weights *weights, const Thread *thread);
