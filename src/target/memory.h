/* Reading a live process's memory. Nothing in stackshot writes to it. */
#pragma once

#include <glib.h>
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

/* Appends to `pages` (struct iovec) the first `size` bytes of each page of the range that has been
 * written to. Reading the others would make the kernel map them. */
void memory_list_used_pages(pid_t tid, uint64_t start, uint64_t end, size_t size, GArray *pages);

/* An address that is at a fixed distance from the thread's thread-local variables; 0 if unknown. */
uint64_t memory_thread_anchor(pid_t tid);
