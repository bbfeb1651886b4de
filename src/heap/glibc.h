/* The insides of glibc's malloc, in 64-bit builds of 2.27 and later. None needs a symbol. */
#pragma once

#include "heap/native_types.h"
#include "heap/walker.h"

enum {
    CHUNK_SIZE_FIELD = 8,
    CHUNK_HEADER = 16,
    CHUNK_ALIGNMENT = 16,
    CHUNK_SMALLEST = 32,
    CHUNK_FOLLOWS_USED = 1,
    CHUNK_IS_MAPPED = 2,
    CHUNK_FLAGS = 7,

    ARENA_LOCK = 0,
    ARENA_FLAGS = 4,
    ARENA_FAST_BINS = 16,
    ARENA_TOP = 96,
    ARENA_LAST_BIN = 2128,
    ARENA_NEXT = 2160,
    ARENA_SYSTEM_BYTES = 2184,
    ARENA_SIZE = 2200,
};

/* Chunks that lie end to end. */
typedef struct {
    Range range;
    bool ends_at_top; /* the arena's spare room; otherwise its last chunk is a fence */
} Segment;

typedef struct {
    const RuntimeHost *host;
    Range data; /* the library's variables */
    uint64_t malloc_address;
    uint64_t main_arena;
    uint64_t settings_break; /* mp_.sbrk_base; 0 if it was not found */
    int64_t tcache_offset;   /* from a thread's anchor; 0 if it was not found */
    NativeTypes *types;
} Glibc;

static inline uint64_t chunk_size(Reader *reader, uint64_t chunk)
{
    return reader_word(reader, chunk + CHUNK_SIZE_FIELD) & ~(uint64_t)CHUNK_FLAGS;
}

/* Sets `main_arena` and `settings_break`. False if `data` has no arena. */
bool glibc_find_arena(Glibc *glibc, Reader *reader);
/* Returns a new array of their addresses, the main one first; empty if they are no ring. */
GArray *glibc_list_arenas(Reader *reader, uint64_t main_arena);
/* Appends the Segments of all of `arenas`. */
WalkResult glibc_list_segments(Reader *reader, const GArray *arenas, GArray *segments, Walk *walk);

/* The chunks in fast bins and threads' caches, which are free though they are marked as in use. */
typedef struct {
    GHashTable *regions; /* a bitmap for each */
    uint64_t count;
    uint64_t last_region;
    uint8_t *last_bits;
} Cached;

enum {
    CACHED_REGION_BITS = 20,
};

Cached cached_new(void);
void cached_clear(Cached *cached);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Cached, cached_clear)

static inline bool cached_has(Cached *cached, uint64_t chunk)
{
    uint64_t region = chunk >> CACHED_REGION_BITS,
             bit = chunk % (1 << CACHED_REGION_BITS) / CHUNK_ALIGNMENT;
    if (G_UNLIKELY(region != cached->last_region)) {
        cached->last_region = region;
        cached->last_bits = g_hash_table_lookup(cached->regions, GSIZE_TO_POINTER(region));
    }
    return cached->last_bits && cached->last_bits[bit / 8] >> bit % 8 & 1;
}

/* Sets `tcache_offset`, if it can. */
void glibc_find_tcache(Glibc *glibc, Reader *reader);
/* Fills `cached`, and adds the bytes in threads' caches to the walk's slack. */
WalkResult glibc_list_cached(const Glibc *glibc, Reader *reader, const GArray *arenas,
                             Cached *cached, Walk *walk);

/* Visits the chunks that have a mapping each, which malloc keeps no list of. */
WalkResult glibc_walk_mapped(const Glibc *glibc, Reader *reader, const GArray *segments,
                             HeapVisitor visitor, Walk *walk);
