/* What those who were waited for were doing meanwhile. */
#pragma once

#include "analysis/inquiry.h"

/*
 * The thread of the profile that a wait was on in one snapshot, with a span of that snapshot
 * alone. Its thread is NULL if there is none.
 */
Sighting holder_of(const Inquiry *inquiry, const Sighting *waiter, unsigned snapshot);

/* One holder for each snapshot of `waiting` that has one. The caller frees it. */
Evidence *holders_of(const Inquiry *inquiry, const Evidence *waiting);

/*
 * Appends what `holders` did most, as "asleep in flush_log, log.c:41, via usleep, in 9 of 10
 * snapshots", and returns a sample of it. `holders` must not be empty.
 */
const Sample *append_holder_activity(Inquiry *inquiry, GString *text, const Evidence *holders);
