/*
 * A holder is the thread that a wait depends on: a lock's owner, or the other end of a pipe. These
 * functions find holders, and say what they were doing during the wait.
 */
#pragma once

#include "findings/context.h"

/*
 * The holder that `waiter` waited for in one snapshot, with a span of that snapshot alone. The
 * result's thread is NULL if the profile has no such holder.
 */
ThreadSpan holder_of(const FindingContext *context, const ThreadSpan *waiter, unsigned snapshot);

/* Whether the report counts the time of any holder of the wait. */
bool waits_for_busy_thread(const FindingContext *context, const ThreadSpan *waiter);

/* One holder's span for each snapshot of `waiting` that has a holder. The caller frees the set. */
SpanSet *holders_of(const FindingContext *context, const SpanSet *waiting);

/*
 * Appends what `holders` did most, as "asleep in flush_log, log.c:41, via usleep, in 9 of 10
 * snapshots", and returns a sample of it. `holders` must not be empty.
 */
const Sample *append_holder_activity(FindingContext *context, GString *text,
                                     const SpanSet *holders);
