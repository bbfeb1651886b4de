/* Makes the records of a recording for what a thread has besides its snapshots, as that grows. */
#pragma once

#include <jansson.h>

#include "profile/profile.h"

/* How many elements of each of a thread's arrays have been taken. It starts as zeros. */
typedef struct {
    unsigned counts, sleeps, shifts;
} ThreadRecordsTaken;

/*
 * Returns a new record that has not been taken yet, for thread `number` up to that time; NULL if
 * there is none. The last counts and sleep can still change, so only INT64_MAX takes them.
 */
json_t *thread_records_next(ThreadRecordsTaken *taken, const Thread *thread, unsigned number,
                            int64_t until_ns);
