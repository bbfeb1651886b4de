/* Which code probably holds a Go mutex, by Location.may_hold_lock. The mutex does not say. */
#pragma once

#include "findings/goroutines.h"

typedef struct {
    const Frame *frame;   /* the line in the function that took a lock; NULL if there is none */
    const Sample *sample; /* the most common one there, of a goroutine or of a thread */
} GoHolder;

/* The innermost frame that may hold a lock; NULL if there is none. */
const Frame *go_locked_frame(const Sample *sample);

/*
 * Finds the function, of the same package as one of `waiters` (const CoroutineSpan), that was past
 * a Lock for `min_share` of the time since `from_ns`. Those that wait for the same locks do not
 * count.
 */
GoHolder go_find_holder(const FindingContext *context, const Coroutines *coroutines,
                        const GPtrArray *waiters, int64_t from_ns, double min_share);

/* Appends a sentence on the holder, if there is one. */
void append_go_holder(GString *text, const Report *report, GoHolder holder);
