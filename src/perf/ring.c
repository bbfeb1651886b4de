#include "perf/ring.h"

#include <glib.h>
#include <sys/mman.h>
#include <unistd.h>

bool perf_ring_map(PerfRing *ring, int fd, size_t size)
{
    void *control =
        mmap(NULL, size + (size_t)getpagesize(), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (control != MAP_FAILED)
        *ring = (PerfRing){control, size};
    return control != MAP_FAILED;
}

void perf_ring_unmap(PerfRing *ring)
{
    if (ring->control)
        munmap(ring->control, ring->size + (size_t)getpagesize());
    *ring = (PerfRing){0};
}

size_t perf_ring_unread_size(const PerfRing *ring)
{
    return __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE) - ring->control->data_tail;
}

/* A record may wrap around the end of the ring, so it is copied out. Its header never does. */
bool perf_ring_next(PerfRing *ring, PerfRecord *record)
{
    static _Thread_local uint8_t copy[UINT16_MAX];
    if (perf_ring_unread_size(ring) == 0)
        return false;
    uint64_t tail = ring->control->data_tail;
    Bytes data = bytes_of((const uint8_t *)ring->control + getpagesize(), ring->size);
    Bytes first = bytes_after(data, tail % ring->size);
    if (!bytes_read(first, 0, &record->header, sizeof record->header))
        return false;
    size_t size = record->header.size, before_end = MIN(size, first.size);
    bytes_read(first, 0, copy, before_end);
    bytes_read(data, 0, copy + before_end, size - before_end);
    __atomic_store_n(&ring->control->data_tail, tail + size, __ATOMIC_RELEASE);
    record->body = bytes_after(bytes_of(copy, size), sizeof record->header);
    return true;
}
