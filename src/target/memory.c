#include "target/memory.h"

#include <glib.h>
#include <limits.h>

size_t memory_read(pid_t tid, uint64_t address, void *buffer, size_t size)
{
    struct iovec range = memory_range(address, size);
    return memory_read_ranges(tid, &range, 1, buffer);
}

size_t memory_read_ranges(pid_t tid, const struct iovec *ranges, size_t count, void *buffer)
{
    size_t total = 0;
    for (size_t first = 0; first < count; first += IOV_MAX) {
        size_t batch = MIN(count - first, (size_t)IOV_MAX);
        struct iovec local = {(char *)buffer + total, 0};
        for (size_t i = 0; i < batch; i++)
            local.iov_len += ranges[first + i].iov_len;
        ssize_t got = process_vm_readv(tid, &local, 1, ranges + first, batch, 0);
        total += (size_t)MAX(got, 0);
        if ((size_t)got != local.iov_len)
            break;
    }
    return total;
}
