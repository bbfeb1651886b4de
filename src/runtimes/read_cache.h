/*
 * A ReadCache makes many small reads of a process's memory cheap enough for the pause. It reads a
 * page at a time, and starts by fetching in one system call what a like job used before.
 */
#pragma once

#include "process/memory.h"
#include "symbols/address_space.h"

typedef struct ReadCache ReadCache;

/* `process` and `space` must outlive the result. */
ReadCache *read_cache_new(const Process *process, AddressSpace *space);
void read_cache_free(ReadCache *cache);

/*
 * Forgets all that was read. Later reads go through the live thread `tid`. `plan` is NULL, or from
 * read_cache_make_plan.
 */
void read_cache_begin(ReadCache *cache, pid_t tid, const GArray *plan);
/* Sets `plan` (struct iovec) to the ranges that have been used since read_cache_begin. */
void read_cache_make_plan(const ReadCache *cache, GArray *plan);

/* Says whether the reads from now on belong in the plan. At first they do. */
void read_cache_set_planning(ReadCache *cache, bool is_planning);

/* Returns false unless all `size` bytes could be read. */
bool read_cache_get(ReadCache *cache, uint64_t address, void *buffer, size_t size);

/* An unsigned number of up to 8 bytes; 0 if it is unreadable. */
uint64_t read_cache_uint(ReadCache *cache, uint64_t address, size_t size);

static inline uint64_t read_cache_word(ReadCache *cache, uint64_t address)
{
    return read_cache_uint(cache, address, sizeof(uint64_t));
}
