/* Read access to a live process's memory, by process_vm_readv. stackshot never writes to it. */
#pragma once

#include <glib.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/uio.h>

/* Returns the number of bytes read before the first unreadable one. If 0, errno says why. */
size_t memory_read(pid_t tid, uint64_t address, void *buffer, size_t size);

/* The same for several ranges, packed one after another into `buffer`. */
size_t memory_read_ranges(pid_t tid, const struct iovec *ranges, size_t count, void *buffer);

static inline struct iovec memory_range(uint64_t address, size_t size)
{
    return (struct iovec){(void *)(uintptr_t)address, size};
}

/*
 * For each page from `start` to `end` that /proc/PID/pagemap shows as present or swapped, appends
 * the range of its first `size` bytes to `pages` (struct iovec). Reading any other page would make
 * the kernel map it.
 */
void memory_list_used_pages(pid_t tid, uint64_t start, uint64_t end, size_t size, GArray *pages);

/*
 * The head of the thread's robust futex list, which is at a fixed distance from its thread-local
 * variables; 0 if unknown.
 */
uint64_t memory_robust_list_head(pid_t tid);
