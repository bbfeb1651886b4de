#include "runtimes/go/batch.h"

Batch batch_new(void)
{
    return (Batch){g_array_new(false, false, sizeof(struct iovec)),
                   g_array_new(false, false, sizeof(size_t)), g_byte_array_new()};
}

void batch_free(Batch *batch)
{
    g_array_unref(batch->ranges);
    g_array_unref(batch->offsets);
    g_byte_array_unref(batch->bytes);
}

void batch_begin(Batch *batch)
{
    g_array_set_size(batch->ranges, 0);
    g_array_set_size(batch->offsets, 0);
    g_byte_array_set_size(batch->bytes, 0);
}

void batch_add(Batch *batch, uint64_t address, size_t size)
{
    struct iovec range = memory_range(address, address ? size : 0);
    size_t offset = batch->bytes->len;
    g_array_append_val(batch->ranges, range);
    g_array_append_val(batch->offsets, offset);
    g_byte_array_set_size(batch->bytes, (unsigned)(offset + range.iov_len));
}

/* The kernel stops at the first range that it cannot read. */
void batch_read(Batch *batch, const Process *process)
{
    struct iovec *ranges = (struct iovec *)batch->ranges->data;
    pid_t tid = process_live_tid(process);
    for (unsigned next = 0, count = batch->ranges->len; next < count && batch->bytes->len > 0;) {
        uint8_t *buffer = batch->bytes->data + g_array_index(batch->offsets, size_t, next);
        unsigned end = process->dump ? next + 1 : count;
        size_t size = process->dump
                          ? process_read_memory(process, tid, (uintptr_t)ranges[next].iov_base,
                                                buffer, ranges[next].iov_len)
                          : memory_read_ranges(tid, ranges + next, count - next, buffer);
        for (; next < end && ranges[next].iov_len <= size; next++)
            size -= ranges[next].iov_len;
        if (next < end)
            ranges[next++].iov_len = 0;
    }
}

Bytes batch_get(const Batch *batch, unsigned index)
{
    struct iovec range = g_array_index(batch->ranges, struct iovec, index);
    return range.iov_len
               ? (Bytes){batch->bytes->data + g_array_index(batch->offsets, size_t, index),
                         range.iov_len, (uintptr_t)range.iov_base}
               : (Bytes){0};
}
