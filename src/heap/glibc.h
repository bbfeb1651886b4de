/*
 * The internal layout of glibc's malloc, in 64-bit builds of 2.17 and later, and the parts of its
 * walker. None of them needs a symbol.
 */
#pragma once

#include "heap/native_types.h"
#include "heap/walker.h"

enum {
    /* struct malloc_chunk: offsets and sizes in bytes, then the flags in its size field. */
    CHUNK_SIZE_FIELD = 8,
    CHUNK_HEADER = 16,
    CHUNK_ALIGNMENT = 16,
    CHUNK_MIN_SIZE = 32,
    CHUNK_PREV_IN_USE = 1,
    CHUNK_IS_MAPPED = 2,
    CHUNK_FLAGS = 7,

    /* Offsets in struct malloc_state. */
    ARENA_LOCK = 0,
    ARENA_FLAGS = 4,
};

/* The offsets in struct malloc_state that differ by version. */
typedef struct {
    unsigned fast_bins; /* 0 if there are none */
    unsigned top, last_bin, next;
    unsigned system_bytes; /* system_mem; only max_system_mem follows */
    bool predates_tcache;  /* but for 2.26 */
} ArenaLayout;

/* A contiguous run of chunks. */
typedef struct {
    Range range;
    bool ends_at_top; /* the arena's top chunk follows; otherwise it ends in a fencepost */
} Segment;

typedef struct {
    const RuntimeHost *host;
    Range data; /* the writable segment that has malloc's variables */
    uint64_t malloc_address;
    uint64_t main_arena;
    const ArenaLayout *layout;
    uint64_t sbrk_base_address; /* of mp_.sbrk_base; 0 if it was not found */
    int64_t tcache_offset;      /* from memory_robust_list_head to the tcache pointer; or 0 */
    NativeTypes *types;
} Glibc;

static inline uint64_t chunk_size(Reader *reader, uint64_t chunk)
{
    return reader_word(reader, chunk + CHUNK_SIZE_FIELD) & ~(uint64_t)CHUNK_FLAGS;
}

/* Sets `main_arena`, `layout` and `sbrk_base_address`. False if `glibc->data` has no arena. */
bool glibc_find_arena(Glibc *glibc, Reader *reader);
/* Returns a new array of the arenas' addresses, main first; empty if their list is not circular. */
GArray *glibc_list_arenas(const Glibc *glibc, Reader *reader);
/* Appends the Segments of all of `arenas`. Returns WALK_BUSY if an arena is locked. */
WalkResult glibc_list_segments(const Glibc *glibc, Reader *reader, const GArray *arenas,
                               GArray *segments, Walk *walk);

/* The set of chunks in fast bins and tcaches, which are free though they are marked as in use. */
typedef struct {
    GHashTable *regions; /* a bitmap of chunks, by address >> CACHED_REGION_BITS */
    uint64_t count;
    uint64_t last_region;
    uint8_t *last_bits;
} CachedChunks;

enum {
    CACHED_REGION_BITS = 20,
};

CachedChunks cached_new(void);
void cached_clear(CachedChunks *cached);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CachedChunks, cached_clear)

static inline bool cached_has(CachedChunks *cached, uint64_t chunk)
{
    uint64_t region = chunk >> CACHED_REGION_BITS,
             bit = chunk % (1 << CACHED_REGION_BITS) / CHUNK_ALIGNMENT;
    if (G_UNLIKELY(region != cached->last_region)) {
        cached->last_region = region;
        cached->last_bits = g_hash_table_lookup(cached->regions, GSIZE_TO_POINTER(region));
    }
    return cached->last_bits && cached->last_bits[bit / 8] >> bit % 8 & 1;
}

/* Sets `tcache_offset`, if a thread's tcache pointer can be found. */
void glibc_find_tcache(Glibc *glibc, Reader *reader);
/* Fills `cached`, and adds the bytes in tcaches to `walk->slack.cached`. */
WalkResult glibc_list_cached(const Glibc *glibc, Reader *reader, const GArray *arenas,
                             CachedChunks *cached, Walk *walk);

/*
 * Visits the chunks that each have a mapping of their own, which malloc keeps no list of. Those
 * that are in `cached` count as free: since 2.42 a tcache can hold one.
 */
WalkResult glibc_walk_mapped(const Glibc *glibc, Reader *reader, const GArray *segments,
                             CachedChunks *cached, HeapVisitor visitor, Walk *walk);
