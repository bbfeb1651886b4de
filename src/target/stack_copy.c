#include "target/stack_copy.h"

#include <string.h>

#include "profile/range_index.h"
#include "target/process.h"

enum {
    LARGEST_COPY = 4 * 1024 * 1024,
    LARGEST_BLIND_COPY = 256 * 1024,
    LARGEST_OVERFLOW = 1024 * 1024,
    /* The kernel puts its frame at the top of the handler's stack, below the vector registers. */
    LARGEST_SIGNAL_FRAME = 16 * 1024,
    LARGEST_SIGNAL_STACK = 256 * 1024 * 1024,
};

/* A thread that overflowed its stack died with sp below it. */
static Range range_in_core(const MemoryMap *map, uint64_t sp)
{
    unsigned after = range_index_after(map->mappings, sp);
    for (unsigned i = after - (after > 0); i < MIN(after + 2, map->mappings->len); i++) {
        const Mapping *mapping = &g_array_index(map->mappings, Mapping, i);
        uint64_t start = MAX(sp, mapping->start);
        if (mapping->readable && mapping->end > sp && start - sp < LARGEST_OVERFLOW)
            return (Range){start, start + MIN(mapping->end - start, (uint64_t)LARGEST_COPY)};
    }
    return (Range){sp, sp};
}

static Range range_in_process(const MemoryMap *map, uint64_t sp)
{
    uint64_t top = memory_map_stack_top(map, sp);
    const Mapping *mapping = memory_map_find(map, sp);
    if (top)
        return (Range){sp, sp + MIN(top - sp, (uint64_t)LARGEST_COPY)};
    return (Range){
        sp, sp + MIN(mapping ? mapping->end - sp : UINT64_MAX, (uint64_t)LARGEST_BLIND_COPY)};
}

static void copy_one(StackCopy *copy, const Process *process, pid_t tid, uint64_t sp)
{
    Range range =
        process->core ? range_in_core(process->map, sp) : range_in_process(process->map, sp);
    size_t size = range.end - range.start, red_zone = process->arch->red_zone;
    copy->bytes = g_malloc(size + red_zone);
    copy->address = range.start - red_zone;
    copy->size = process_read_memory(process, tid, copy->address, copy->bytes, size + red_zone);
    if (copy->size <= red_zone) { /* that may be in a page which the stack has yet to reach */
        copy->address = range.start;
        copy->size = process_read_memory(process, tid, range.start, copy->bytes, size);
    }
}

static uint64_t word_at(const StackCopy *copy, size_t offset, unsigned word_size)
{
    uint64_t word = 0;
    if (word_size == sizeof word)
        memcpy(&word, copy->bytes + offset, sizeof(uint64_t));
    else
        memcpy(&word, copy->bytes + offset, sizeof(uint32_t));
    return word;
}

/* Seeks a signal frame by its stack_t, which says that it is near the top of the stack in use. */
static uint64_t find_interrupted_sp(const StackCopy *copy, const Arch *arch, uint64_t sp)
{
    unsigned word = arch->word_size;
    size_t end = MIN(copy->size, (size_t)LARGEST_BLIND_COPY);
    for (size_t at = -copy->address % word; at + arch->interrupted_sp_offset + word <= end;
         at += word) {
        uint64_t size = word_at(copy, at + 2 * word, word), base = word_at(copy, at, word);
        if (size > LARGEST_SIGNAL_STACK || sp - base >= size ||
            base + size - (copy->address + at) > LARGEST_SIGNAL_FRAME)
            continue;
        uint64_t interrupted = word_at(copy, at + arch->interrupted_sp_offset, word);
        if (interrupted && interrupted - base >= size)
            return interrupted;
    }
    return 0;
}

void stack_copy_take(StackCopy *copy, const Process *process, pid_t tid, uint64_t sp)
{
    stack_copy_clear(copy);
    copy_one(copy, process, tid, sp);
    uint64_t interrupted_sp = find_interrupted_sp(copy, process->arch, sp);
    if (!interrupted_sp)
        return;
    copy->interrupted = g_new0(StackCopy, 1);
    copy_one(copy->interrupted, process, tid, interrupted_sp);
}

void stack_copy_clear(StackCopy *copy)
{
    if (copy->interrupted)
        g_free(copy->interrupted->bytes);
    g_free(copy->interrupted);
    g_free(copy->bytes);
    *copy = (StackCopy){0};
}

bool stack_copy_read(const StackCopy *copy, uint64_t address, void *buffer, size_t size)
{
    for (; copy; copy = copy->interrupted) {
        uint64_t offset = address - copy->address;
        if (offset < copy->size && size <= copy->size - offset) {
            memcpy(buffer, copy->bytes + offset, size);
            return true;
        }
    }
    return false;
}
