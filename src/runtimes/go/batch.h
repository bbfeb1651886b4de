/* A Batch reads many small ranges of a process's memory in few system calls. */
#pragma once

#include "process/memory.h"
#include "process/process.h"

typedef struct {
    GArray *ranges;  /* struct iovec */
    GArray *offsets; /* size_t: where each is in `bytes` */
    GByteArray *bytes;
} Batch;

Batch batch_new(void);
void batch_free(Batch *batch);

/* Forgets all the ranges. */
void batch_begin(Batch *batch);
/* Adds a range, which is empty if `address` is 0. Ranges are numbered from 0, in this order. */
void batch_add(Batch *batch, uint64_t address, size_t size);
/* Reads all the ranges. One that is unreadable becomes empty. */
void batch_read(Batch *batch, const Process *process);
/* What was read of a range. It is valid until the next batch_add or batch_read. */
Bytes batch_get(const Batch *batch, unsigned index);
