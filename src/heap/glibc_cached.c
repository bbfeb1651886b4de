/* The free chunks that malloc keeps on singly linked lists: fast bins, and each thread's tcache. */
#include "heap/glibc.h"
#include "process/memory.h"

enum {
    FAST_BIN_COUNT = 10,
    SMALL_BIN_COUNT = 64, /* in a tcache; each has chunks of one size */
    /* The bytes from thread_arena to the tcache pointer, and from the thread's anchor to both. */
    MAX_NEIGHBOUR_DISTANCE = 32,
    MAX_TDATA_DISTANCE = 64 * 1024,
    MAX_TLS_DISTANCE = 4 * 1024 * 1024,
    MAX_THREADS_SEARCHED = 8,
    MAX_CACHED_SIZE = 8 * 1024 * 1024,
    SAFE_LINKING_SHIFT = 12,
};

/* A tcache is a count for each bin, and then a list head for each. */
typedef struct {
    unsigned bin_count, count_size;
    unsigned chunk_size;
} TcacheLayout;

static const TcacheLayout tcache_layouts[] = {
    {64, 1, 0x250}, /* 2.26 to 2.29 */
    {64, 2, 0x290}, /* 2.30 to 2.41 */
    {76, 2, 0x300}, /* 2.42 */
    {76, 2, 0x310}, /* 2.43, when it is made to take a chunk from a bin, and asks for too much */
};

CachedChunks cached_new(void)
{
    return (CachedChunks){.regions = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
}

void cached_clear(CachedChunks *cached)
{
    g_hash_table_unref(cached->regions);
}

/* Returns false if the chunk is in the set already. */
static bool cached_add(CachedChunks *cached, uint64_t chunk)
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

/* Returns NULL if `tcache` is not a tcache. */
static const TcacheLayout *tcache_layout(Reader *reader, uint64_t tcache)
{
    uint64_t size = tcache % CHUNK_ALIGNMENT ? 0 : chunk_size(reader, tcache - CHUNK_HEADER);
    /* malloc does not split a chunk if the remainder would be below the minimum size. */
    for (size_t i = 0; i < G_N_ELEMENTS(tcache_layouts); i++)
        if (size - tcache_layouts[i].chunk_size <= CHUNK_ALIGNMENT)
            return &tcache_layouts[i];
    return NULL;
}

static bool is_arena(const GArray *arenas, uint64_t address)
{
    for (unsigned i = 0; address && i < arenas->len; i++)
        if (g_array_index(arenas, uint64_t, i) == address)
            return true;
    return false;
}

/* Since 2.42 a tcache counts its free slots, and its two largest bins are next to never used. */
static bool counts_free_slots(Reader *reader, uint64_t tcache)
{
    const TcacheLayout *layout = tcache_layout(reader, tcache);
    if (!layout || layout->bin_count == SMALL_BIN_COUNT)
        return false;
    uint32_t last_two = reader_int(reader, tcache + (layout->bin_count - 2) * sizeof(uint16_t));
    return last_two && last_two >> 16 == (uint16_t)last_two;
}

/* 2.43 has moved the pointer down into .tdata, where other variables lie between the two. */
static uint64_t find_tcache_beside(Reader *reader, const GArray *arenas, uint64_t variable)
{
    if (!is_arena(arenas, reader_word(reader, variable)))
        return 0;
    for (uint64_t at = variable - MAX_NEIGHBOUR_DISTANCE; at <= variable + MAX_NEIGHBOUR_DISTANCE;
         at += sizeof at)
        if (tcache_layout(reader, reader_word(reader, at)))
            return at;
    for (uint64_t at = variable; variable - at <= MAX_TDATA_DISTANCE; at -= sizeof at)
        if (counts_free_slots(reader, reader_word(reader, at)))
            return at;
    return 0;
}

/*
 * The thread-local tcache pointer is next to thread_arena, which is recognised by pointing to an
 * arena. Thread-local storage is below the anchor on some architectures, and above it on others.
 */
static int64_t find_tcache_offset(const Glibc *glibc, Reader *reader, const GArray *arenas,
                                  uint64_t anchor)
{
    const Mapping *mapping = memory_map_find(glibc->host->process->map, anchor);
    for (uint64_t distance = 0; mapping && distance < MAX_TLS_DISTANCE; distance += sizeof anchor) {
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
    g_autoptr(GArray) arenas = glibc_list_arenas(glibc, reader);
    for (unsigned i = 0;
         !glibc->tcache_offset && i < MIN(tasks->len, (unsigned)MAX_THREADS_SEARCHED); i++)
        glibc->tcache_offset = find_tcache_offset(
            glibc, reader, arenas, memory_robust_list_head(((Task *)tasks->pdata[i])->tid));
}

/* Whether a chunk of that size belongs in the bin. The large bins of 2.42 have ranges of sizes. */
static bool fits_bin(uint64_t size, unsigned bin)
{
    uint64_t smallest =
        CHUNK_MIN_SIZE + (uint64_t)MIN(bin, (unsigned)SMALL_BIN_COUNT) * CHUNK_ALIGNMENT;
    return bin < SMALL_BIN_COUNT ? size == smallest : size >= smallest;
}

/*
 * Since glibc 2.32 a link is XORed with its own address >> 12 ("safe-linking"). Only the right
 * reading, plain or decoded, can lead to a chunk of the bin's size.
 */
static uint64_t follow_link(Reader *reader, uint64_t link, uint64_t header, unsigned bin)
{
    uint64_t plain = reader_word(reader, link), decoded = plain ^ link >> SAFE_LINKING_SHIFT;
    return plain && (!decoded || fits_bin(chunk_size(reader, decoded - header), bin)) ? decoded
                                                                                      : plain;
}

/* Adds a free list whose links point `header` bytes into chunks. Returns its bytes, or -1. */
static int64_t add_list(Reader *reader, uint64_t head, uint64_t header, unsigned bin,
                        CachedChunks *cached, Walk *walk)
{
    int64_t bytes = 0;
    for (uint64_t next = reader_word(reader, head); next;) {
        uint64_t chunk = next - header, size = chunk_size(reader, chunk);
        if (chunk % CHUNK_ALIGNMENT || !fits_bin(size, bin) || size > MAX_CACHED_SIZE ||
            !cached_add(cached, chunk)) {
            walk_fail(walk, "the list of free chunks", head);
            return -1;
        }
        bytes += (int64_t)size;
        next = follow_link(reader, chunk + CHUNK_HEADER, header, bin);
    }
    return bytes;
}

static bool add_tcache(Reader *reader, uint64_t tcache, const TcacheLayout *layout,
                       CachedChunks *cached, Walk *walk)
{
    uint64_t heads = tcache + (uint64_t)layout->bin_count * layout->count_size;
    for (unsigned bin = 0; bin < layout->bin_count; bin++) {
        int64_t bytes =
            add_list(reader, heads + bin * sizeof heads, CHUNK_HEADER, bin, cached, walk);
        if (bytes < 0)
            return false;
        walk->slack.cached += bytes;
    }
    return true;
}

/*
 * Before glibc 2.34, a program without libpthread has no robust list, and so no anchor. Its tcache
 * is then the first chunk of the main heap.
 */
static uint64_t tcache_of(const Glibc *glibc, Reader *reader, const Task *task)
{
    uint64_t anchor = memory_robust_list_head(task->tid);
    if (anchor && glibc->tcache_offset)
        return reader_word(reader, anchor + (uint64_t)glibc->tcache_offset);
    uint64_t start = reader_word(reader, glibc->sbrk_base_address);
    bool is_first = glibc->layout->fast_bins && !glibc->layout->predates_tcache; /* 2.27 to 2.42 */
    return is_first && task->process->tasks->len == 1
               ? start + -start % CHUNK_ALIGNMENT + CHUNK_HEADER
               : 0;
}

WalkResult glibc_list_cached(const Glibc *glibc, Reader *reader, const GArray *arenas,
                             CachedChunks *cached, Walk *walk)
{
    const GPtrArray *tasks = glibc->host->process->tasks;
    bool found_any = false;
    for (unsigned i = 0; i < tasks->len; i++) {
        uint64_t tcache =
            task_is_alive(tasks->pdata[i]) ? tcache_of(glibc, reader, tasks->pdata[i]) : 0;
        const TcacheLayout *layout = tcache_layout(reader, tcache);
        found_any |= layout != NULL;
        if (layout && !add_tcache(reader, tcache, layout, cached, walk))
            return WALK_FAILED;
    }
    if (!found_any && !glibc->layout->predates_tcache)
        g_ptr_array_add(walk->notes,
                        "No thread's cache of free chunks was found. If the threads have any, the "
                        "few chunks of each size that those hold are counted as in use.");
    for (unsigned i = 0; glibc->layout->fast_bins && i < arenas->len; i++)
        for (unsigned bin = 0; bin < FAST_BIN_COUNT; bin++)
            if (add_list(reader,
                         g_array_index(arenas, uint64_t, i) + glibc->layout->fast_bins +
                             bin * sizeof(uint64_t),
                         0, bin, cached, walk) < 0)
                return WALK_FAILED;
    return WALK_DONE;
}
