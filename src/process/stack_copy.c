#include "process/stack_copy.h"

#include "base/range_index.h"
#include "process/memory.h"
#include "process/process.h"

enum {
    MAX_COPY_SIZE = 4 * 1024 * 1024,
    MAX_UNKNOWN_STACK_SIZE = 256 * 1024,
    MAX_SMALL_STACK_SIZE = 32 * 1024,
    MAX_OVERFLOW_SIZE = 1024 * 1024,
    /* The signal frame is near the top of the alternate stack, below the vector registers. */
    MAX_SIGNAL_FRAME_SIZE = 16 * 1024,
    MAX_SIGNAL_STACK_SIZE = 256 * 1024 * 1024,
};

/* After a stack overflow, sp is below the stack's mapping, so the next mapping is tried too. */
static Range range_in_core(const MemoryMap *map, uint64_t sp)
{
    unsigned after = range_index_after(map->mappings, sp);
    for (unsigned i = after - (after > 0); i < MIN(after + 2, map->mappings->len); i++) {
        const Mapping *mapping = &g_array_index(map->mappings, Mapping, i);
        uint64_t start = MAX(sp, mapping->start);
        if (mapping->readable && mapping->end > sp && start - sp < MAX_OVERFLOW_SIZE)
            return (Range){start, start + MIN(mapping->end - start, (uint64_t)MAX_COPY_SIZE)};
    }
    return (Range){sp, sp};
}

/*
 * A guard that MADV_GUARD_INSTALL made (glibc 2.42 on Linux 6.13) is not in the map, where many
 * stacks may then be one mapping. But glibc keeps the robust list's head at the top of each.
 */
static uint64_t stack_top(const Process *process, pid_t tid, uint64_t sp)
{
    uint64_t top = memory_map_stack_top(process->map, sp);
    const Mapping *mapping = memory_map_find(process->map, sp);
    if (!mapping || tid == process->pid || process->dump ||
        (top && top - sp <= MAX_SMALL_STACK_SIZE))
        return top;
    uint64_t head = memory_robust_list_head(tid);
    return head > sp && head < mapping->end ? head : top;
}

static Range range_in_process(const Process *process, pid_t tid, uint64_t sp)
{
    const MemoryMap *map = process->map;
    uint64_t limit = process->has_small_stacks ? MAX_SMALL_STACK_SIZE : MAX_UNKNOWN_STACK_SIZE;
    uint64_t top = stack_top(process, tid, sp);
    const Mapping *mapping = memory_map_find(map, sp);
    if (top)
        return (Range){sp, sp + MIN(top - sp, (uint64_t)MAX_COPY_SIZE)};
    return (Range){sp, sp + MIN(mapping ? mapping->end - sp : UINT64_MAX, limit)};
}

static void copy_one(StackCopy *copy, const Process *process, pid_t tid, uint64_t sp)
{
    Range range =
        process->dump ? range_in_core(process->map, sp) : range_in_process(process, tid, sp);
    size_t size = range.end - range.start, red_zone = process->arch->red_zone;
    copy->bytes = g_malloc(size + red_zone);
    copy->address = range.start - red_zone;
    copy->size = process_read_memory(process, tid, copy->address, copy->bytes, size + red_zone);
    if (copy->size <= red_zone) { /* the red zone may be in a page that is not mapped yet */
        copy->address = range.start;
        copy->size = process_read_memory(process, tid, range.start, copy->bytes, size);
    }
}

static Bytes bytes_in(const StackCopy *copy)
{
    return (Bytes){copy->bytes, copy->size, copy->address};
}

/*
 * If `copy` is of an alternate signal stack, returns the sp that the signal interrupted; otherwise
 * 0. The signal frame is recognized by its uc_stack, a stack_t that describes a range which
 * contains `sp` and ends shortly above that stack_t.
 */
static uint64_t find_interrupted_sp(const StackCopy *copy, const Arch *arch, uint64_t sp)
{
    Bytes stack = bytes_in(copy);
    unsigned word = arch->word_size;
    size_t end = MIN(copy->size, (size_t)MAX_UNKNOWN_STACK_SIZE);
    for (size_t at = -copy->address % word; at + arch->interrupted_sp_offset + word <= end;
         at += word) {
        uint64_t size = bytes_uint(stack, at + 2 * word, word), base = bytes_uint(stack, at, word);
        if (size > MAX_SIGNAL_STACK_SIZE || sp - base >= size ||
            base + size - (copy->address + at) > MAX_SIGNAL_FRAME_SIZE)
            continue;
        uint64_t interrupted = bytes_uint(stack, at + arch->interrupted_sp_offset, word);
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
    g_free(copy->chain);
    g_free(copy->bytes);
    *copy = (StackCopy){0};
}

bool stack_copy_read(const StackCopy *copy, uint64_t address, void *buffer, size_t size)
{
    for (; copy; copy = copy->interrupted)
        if (bytes_read(bytes_in(copy), address - copy->address, buffer, size))
            return true;
    return false;
}

bool stack_copy_is_partial(const StackCopy *copy, const Process *process, pid_t tid)
{
    return stack_top(process, tid, copy->address) > copy->address + copy->size ||
           find_interrupted_sp(copy, process->arch, copy->address);
}

bool stack_copy_points_into(const StackCopy *copy, Range part, const Registers *registers,
                            Range target)
{
    uint64_t size = target.end - target.start, word;
    for (unsigned i = 0; i < ARCH_MAX_REGISTERS; i++)
        if (registers_has(registers, i) && registers->value[i] - target.start < size)
            return true;
    for (uint64_t at = part.start; at < part.end && stack_copy_read(copy, at, &word, sizeof word);
         at += sizeof word)
        if (word - target.start < size)
            return true;
    return false;
}
