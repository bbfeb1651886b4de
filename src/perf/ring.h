/* A PerfRing is the shared ring buffer through which the kernel delivers a perf event's records. */
#pragma once

#include <linux/perf_event.h>

#include "base/bytes.h"

typedef struct {
    struct perf_event_mmap_page *control; /* NULL if it is not mapped */
    size_t size;                          /* of the data, which follows the control page */
} PerfRing;

typedef struct {
    struct perf_event_header header;
    Bytes body; /* valid until this thread takes its next record, from any ring */
} PerfRecord;

/*
 * Maps the ring of event `fd`. `size` is in bytes, must be a power of two, and counts against the
 * limit on locked memory. Returns false, with errno set, on failure.
 */
bool perf_ring_map(PerfRing *ring, int fd, size_t size);
/* Does nothing to a ring that is not mapped. */
void perf_ring_unmap(PerfRing *ring);

/* The total size in bytes of the records that have not been taken yet. */
size_t perf_ring_unread_size(const PerfRing *ring);
/* Takes the oldest record. False if there is none. */
bool perf_ring_next(PerfRing *ring, PerfRecord *record);
