/* Reading a live process's memory. Nothing in stackshot writes to it. */
#pragma once

#include <stdint.h>
#include <sys/types.h>
#include <sys/uio.h>

/* Returns how many bytes came before the first unreadable one. If none, errno says why. */
size_t memory_read(pid_t tid, uint64_t address, void *buffer, size_t size);

/* The same for several ranges, packed one after another into `buffer`. */
size_t memory_read_ranges(pid_t tid, const struct iovec *ranges, size_t count, void *buffer);

static inline struct iovec memory_range(uint64_t address, size_t size)
{
    return (struct iovec){(void *)(uintptr_t)address, size};
}
