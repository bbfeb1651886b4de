/* Coroutines are the goroutines of one process as spans of time, which reports group and sum. */
#pragma once

#include "analysis/filter.h"
#include "analysis/tally.h"
#include "profile/coroutines.h"

#define STILL_THERE INT64_MAX

/* One goroutine in one place, from the time of its change. */
typedef struct {
    const CoroutineChange *change; /* it has a sample */
    int64_t until_ns;              /* the read that found it changed, or STILL_THERE */
    const CoroutineChange *next;   /* that change; NULL if there is none */
} CoroutineSpan;

typedef struct {
    const CoroutineLog *log;
    GArray *spans;             /* CoroutineSpan: those that pass the filter, by their start */
    int64_t first_ns, last_ns; /* the first read and the last */
    int64_t whole_ns;          /* each has been read since this time, so ages count up to it */
    bool is_filtered;          /* some may have been left out of `spans` */
    bool is_present;           /* it was still read at the last snapshot */
} Coroutines;

/* Returns a new array of Coroutines, one for each log that has a read. */
GPtrArray *coroutines_of_profile(const Profile *profile, const Filter *filter);

static inline const CoroutineSpan *coroutine_span(const Coroutines *coroutines, unsigned index)
{
    return &g_array_index(coroutines->spans, CoroutineSpan, index);
}

static inline bool coroutine_span_has(const CoroutineSpan *span, int64_t time_ns)
{
    return span->change->time_ns <= time_ns && time_ns < span->until_ns;
}

/* How much of the span is between the first read and the last. */
int64_t coroutine_span_ns(const Coroutines *coroutines, const CoroutineSpan *span);

/* The read that stands for that time; NULL if the process was not being read then. */
const CoroutineRead *coroutines_read_at(const Coroutines *coroutines, int64_t time_ns);

/* Whether the goroutine waits for a lock, to send, for the collector, or for a thread. */
bool coroutine_is_held_up(const Sample *sample);

/*
 * Returns a new array with a Tally for each distinct sample of a goroutine that is on no thread.
 * Each goroutine counts once for each snapshot, as a thread does. The runtime's own are left out
 * unless `with_internal`, and those that are not held up unless `with_resting`.
 */
GArray *coroutines_tally(const Coroutines *coroutines, const Profile *profile, bool with_resting,
                         bool with_internal);

/* Returns a new array of a goroutine's frames without the runtime's own at either end. */
GPtrArray *coroutine_frames(const Sample *sample);
/* Whether all of the stack is Go's runtime, as in a thread that has no goroutine to run. */
bool stack_is_in_go_runtime(const Stack *stack);
