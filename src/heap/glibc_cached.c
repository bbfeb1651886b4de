/* The free chunks that malloc keeps on lists with one link: fast bins, and each thread's tcache. */
#include "heap/glibc.h"
#include "target/memory.h"

enum {
    FAST_BIN_COUNT = 10,
    TCACHE_BIN_COUNT = 64,
    TCACHE_SIZE = 0x290,
    TCACHE_SIZE_BEFORE_2_30 = 0x250,
    /* How far malloc's thread-local variables are from each other, and from the anchor. */
    NEIGHBOUR_REACH = 32,
    FURTHEST_TLS = 4 * 1024 * 1024,
    MOST_THREADS_SEARCHED = 8,
    LINK_KEY_SHIFT = 12,
};

Cached cached_new(void)
{
    return (Cached){.regions = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
}

void cached_clear(Cached *cached)
{
    g_hash_table_unref(cached->regions);
}

/* False if it is there already. */
static bool cached_add(Cached *cached, uint64_t chunk)
{
    if (cached_has(cached, chunk))
        return false;
    if (!cached->last_bits) {
        cached->last_bits = g_malloc0((1 << CACHED_REGION_BITS) / CHUNK_ALIGNMENT / 8);
        g_hash_table_insert(cached->regions, GSIZE_TO_POINTER(cached->last_region),
                            cached->last_bits);
    }
    uint64_t bit = chunk % (1 << CACHED_REGION_BITS) / CHUNK_ALIGNMENT;
    cached->last_bits[bit / 8] |= 1 << bit % 8;
    cached->count++;
    return true;
}

/* Where its lists are, which end it; 0 if it is not a tcache. */
static uint64_t tcache_bins(Reader *reader, uint64_t tcache)
{
    uint64_t size = tcache % CHUNK_ALIGNMENT ? 0 : chunk_size(reader, tcache - CHUNK_HEADER);
    /* A chunk is not split if the rest would be too small to be one. */
    size -=
        size == TCACHE_SIZE + CHUNK_ALIGNMENT || size == TCACHE_SIZE_BEFORE_2_30 + CHUNK_ALIGNMENT
            ? CHUNK_ALIGNMENT
            : 0;
    return size == TCACHE_SIZE || size == TCACHE_SIZE_BEFORE_2_30
               ? tcache + size - CHUNK_HEADER - TCACHE_BIN_COUNT * sizeof tcache
               : 0;
}

static bool is_arena(const GArray *arenas, uint64_t address)
{
    for (unsigned i = 0; address && i < arenas->len; i++)
        if (g_array_index(arenas, uint64_t, i) == address)
            return true;
    return false;
}

static uint64_t find_tcache_beside(Reader *reader, const GArray *arenas, uint64_t variable)
{
    if (!is_arena(arenas, reader_word(reader, variable)))
        return 0;
    for (uint64_t at = variable - NEIGHBOUR_REACH; at <= variable + NEIGHBOUR_REACH;
         at += sizeof at)
        if (tcache_bins(reader, reader_word(reader, at)))
            return at;
    return 0;
}

/* It is next to the thread's pointer to its arena, below the anchor or above by processor. */
static int64_t find_tcache_offset(const Glibc *glibc, Reader *reader, const GArray *arenas,
                                  uint64_t anchor)
{
    const Mapping *mapping = memory_map_find(glibc->host->process->map, anchor);
    for (uint64_t distance = 0; mapping && distance < FURTHEST_TLS; distance += sizeof anchor) {
        uint64_t found = anchor - distance >= mapping->start
                             ? find_tcache_beside(reader, arenas, anchor - distance)
                             : 0;
        if (!found && anchor + distance < mapping->end)
            found = find_tcache_beside(reader, arenas, anchor + distance);
        if (found)
            return (int64_t)(found - anchor);
    }
    return 0;
}

void glibc_find_tcache(Glibc *glibc, Reader *reader)
{
    const GPtrArray *tasks = glibc->host->process->tasks;
    g_autoptr(GArray) arenas = glibc_list_arenas(reader, glibc->main_arena);
    for (unsigned i = 0;
         !glibc->tcache_offset && i < MIN(tasks->len, (unsigned)MOST_THREADS_SEARCHED); i++)
        glibc->tcache_offset = find_tcache_offset(
            glibc, reader, arenas, memory_thread_anchor(((Task *)tasks->pdata[i])->tid));
}

/* Since 2.32 a link is mixed with its own address. Only one reading can lead to such a chunk. */
static uint64_t follow_link(Reader *reader, uint64_t link, uint64_t header, uint64_t size)
{
    uint64_t plain = reader_word(reader, link), mixed = plain ^ link >> LINK_KEY_SHIFT;
    return plain && (!mixed || chunk_size(reader, mixed - header) == size) ? mixed : plain;
}

/* A list's links point `header` bytes into their chunks. Returns its length, or -1. */
static int64_t add_list(Reader *reader, uint64_t head, uint64_t header, unsigned bin,
                        Cached *cached, Walk *walk)
{
    uint64_t size = CHUNK_SMALLEST + (uint64_t)bin * CHUNK_ALIGNMENT;
    int64_t length = 0;
    for (uint64_t next = reader_word(reader, head); next; length++) {
        uint64_t chunk = next - header;
        if (chunk % CHUNK_ALIGNMENT || chunk_size(reader, chunk) != size ||
            !cached_add(cached, chunk)) {
            walk_fail(walk, "the list of free chunks", head);
            return -1;
        }
        next = follow_link(reader, chunk + CHUNK_HEADER, header, size);
    }
    return length;
}

static bool add_tcache(Reader *reader, uint64_t bins, Cached *cached, Walk *walk)
{
    for (unsigned bin = 0; bins && bin < TCACHE_BIN_COUNT; bin++) {
        int64_t length =
            add_list(reader, bins + bin * sizeof bins, CHUNK_HEADER, bin, cached, walk);
        if (length < 0)
            return false;
        walk->slack.cached += length * (CHUNK_SMALLEST + bin * CHUNK_ALIGNMENT);
    }
    return true;
}

/* Before 2.34 a program with no threads has no anchor, and its first chunk is its tcache. */
static uint64_t tcache_of(const Glibc *glibc, Reader *reader, const Task *task)
{
    uint64_t anchor = memory_thread_anchor(task->tid);
    if (anchor && glibc->tcache_offset)
        return reader_word(reader, anchor + (uint64_t)glibc->tcache_offset);
    uint64_t start = reader_word(reader, glibc->settings_break);
    return task->process->tasks->len == 1 ? start + -start % CHUNK_ALIGNMENT + CHUNK_HEADER : 0;
}

WalkResult glibc_list_cached(const Glibc *glibc, Reader *reader, const GArray *arenas,
                             Cached *cached, Walk *walk)
{
    const GPtrArray *tasks = glibc->host->process->tasks;
    bool found_any = false;
    for (unsigned i = 0; i < tasks->len; i++) {
        uint64_t bins = task_is_alive(tasks->pdata[i])
                            ? tcache_bins(reader, tcache_of(glibc, reader, tasks->pdata[i]))
                            : 0;
        found_any |= bins != 0;
        if (!add_tcache(reader, bins, cached, walk))
            return WALK_FAILED;
    }
    if (!found_any)
        g_ptr_array_add(
            walk->notes,
            "The threads' caches of free chunks were not found in this version of glibc, so "
            "up to 7 free chunks of each size for each thread are counted as in use.");
    for (unsigned i = 0; i < arenas->len; i++)
        for (unsigned bin = 0; bin < FAST_BIN_COUNT; bin++)
            if (add_list(reader,
                         g_array_index(arenas, uint64_t, i) + ARENA_FAST_BINS +
                             bin * sizeof(uint64_t),
                         0, bin, cached, walk) < 0)
                return WALK_FAILED;
    return WALK_DONE;
}
