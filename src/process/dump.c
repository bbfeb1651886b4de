#include "process/dump.h"

#include <unistd.h>

#include "base/range_index.h"

MemoryDump *memory_dump_new(int fd)
{
    MemoryDump *dump = g_new(MemoryDump, 1);
    *dump = (MemoryDump){.fd = fd, .segments = g_array_new(false, false, sizeof(DumpSegment))};
    return dump;
}

void memory_dump_free(MemoryDump *dump)
{
    g_array_unref(dump->segments);
    if (dump->fd >= 0)
        close(dump->fd);
    g_free(dump);
}

size_t memory_dump_read(const MemoryDump *dump, uint64_t address, void *buffer, size_t size)
{
    size_t done = 0;
    while (done < size) {
        const DumpSegment *segment = range_index_find(dump->segments, address + done);
        uint64_t skipped = segment ? address + done - segment->start : 0;
        if (!segment || skipped >= segment->present)
            break;
        ssize_t got =
            pread(dump->fd, (char *)buffer + done, MIN(size - done, segment->present - skipped),
                  (off_t)(segment->offset + skipped));
        if (got <= 0)
            break;
        done += (size_t)got;
    }
    return done;
}
