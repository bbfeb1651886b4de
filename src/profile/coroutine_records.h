/* Makes the records of a recording for a profile's goroutines, as their logs grow. */
#pragma once

#include "profile/coroutines.h"
#include "profile/value_records.h"

/* How many elements of each of a log's arrays have been written. It starts as zeros. */
typedef struct {
    unsigned reads, changes;
} CoroutinesWritten;

/* Appends to `lines` the reads of log `number` up to that time. `values` may append to it too. */
void coroutine_records_write(const CoroutineLog *log, unsigned number, int64_t until_ns,
                             CoroutinesWritten *written, ValueRecords *values, GString *lines);

/* Frees what has been written of the log. */
void coroutine_records_drop(CoroutineLog *log, CoroutinesWritten *written);
