/* Finding malloc's arenas, and the segments of memory that each has. */
#include "heap/glibc.h"

enum {
    MAX_ARENAS = 8192,
    MAX_SEGMENTS = 65536,
    MIN_HEAP_SIZE = 4096,
    ARENA_NONCONTIGUOUS = 2,
    /* Arenas other than the main one are made of subheaps, which begin with a heap_info. */
    SUBHEAP_ALIGNMENT = 64 * 1024 * 1024,
    SUBHEAP_ARENA = 0,
    SUBHEAP_PREVIOUS = 8,
    SUBHEAP_SIZE = 16,
};

/* Of two that differ only in `system_bytes`, the lower comes first: see has_sizes. */
static const ArenaLayout layouts[] = {
    {16, 96, 2128, 2160, 2184, false}, /* 2.27 to 2.42 */
    {0, 8, 2040, 2072, 2096, false},   /* 2.43 */
    {8, 88, 2120, 2152, 2168, true},   /* to 2.22 */
    {8, 88, 2120, 2152, 2176, true},   /* 2.23 to 2.26, and RHEL 7: with attached_threads */
};

static uint64_t arena_size(const ArenaLayout *layout)
{
    return layout->system_bytes + 2 * sizeof(uint64_t);
}

static uint64_t align_chunk(uint64_t address)
{
    return address + -address % CHUNK_ALIGNMENT;
}

/* The last bin is never used, and an empty bin points to itself. */
static bool looks_like_arena(const ArenaLayout *layout, Reader *reader, uint64_t arena)
{
    uint64_t bin = arena + layout->last_bin;
    return reader_word(reader, bin) == bin - CHUNK_HEADER &&
           reader_word(reader, bin + sizeof bin) == bin - CHUNK_HEADER;
}

static GArray *list_arenas(const ArenaLayout *layout, Reader *reader, uint64_t main_arena)
{
    GArray *arenas = g_array_new(false, false, sizeof(uint64_t));
    for (uint64_t arena = main_arena;
         arenas->len < MAX_ARENAS && looks_like_arena(layout, reader, arena);) {
        g_array_append_val(arenas, arena);
        arena = reader_word(reader, arena + layout->next);
        if (arena == main_arena)
            return arenas;
    }
    return g_array_set_size(arenas, 0);
}

GArray *glibc_list_arenas(const Glibc *glibc, Reader *reader)
{
    return list_arenas(glibc->layout, reader, glibc->main_arena);
}

/* Where attached_threads is taken for system_mem, it is too small a number to be a heap's size. */
static bool has_sizes(const ArenaLayout *layout, Reader *reader, uint64_t arena)
{
    uint64_t size = reader_word(reader, arena + layout->system_bytes),
             largest = reader_word(reader, arena + layout->system_bytes + sizeof size);
    return size ? size >= MIN_HEAP_SIZE : !largest;
}

static const ArenaLayout *layout_of_main_arena(Reader *reader, uint64_t arena)
{
    for (const ArenaLayout *layout = layouts; layout < layouts + G_N_ELEMENTS(layouts); layout++) {
        if (!looks_like_arena(layout, reader, arena) || !has_sizes(layout, reader, arena))
            continue;
        g_autoptr(GArray) arenas = list_arenas(layout, reader, arena);
        if (arenas->len > 0)
            return layout;
    }
    return NULL;
}

static uint64_t main_heap_start(const ArenaLayout *layout, Reader *reader, uint64_t arena)
{
    uint64_t top = reader_word(reader, arena + layout->top);
    return top + chunk_size(reader, top) - reader_word(reader, arena + layout->system_bytes);
}

/* mp_.sbrk_base is the only variable outside the arena that holds the main heap's start. */
static uint64_t find_sbrk_base(const Glibc *glibc, Reader *reader)
{
    uint64_t start = main_heap_start(glibc->layout, reader, glibc->main_arena);
    for (uint64_t at = glibc->data.start; at < glibc->data.end; at += sizeof at)
        if (at - glibc->main_arena >= arena_size(glibc->layout) && reader_word(reader, at) == start)
            return at;
    return 0;
}

bool glibc_find_arena(Glibc *glibc, Reader *reader)
{
    for (uint64_t at = glibc->data.start; !glibc->main_arena && at < glibc->data.end;
         at += sizeof at) {
        glibc->layout = layout_of_main_arena(reader, at);
        glibc->main_arena = glibc->layout ? at : 0;
    }
    if (glibc->main_arena && !glibc->sbrk_base_address)
        glibc->sbrk_base_address = find_sbrk_base(glibc, reader);
    return glibc->main_arena != 0;
}

static WalkResult add_main_segment(const ArenaLayout *layout, Reader *reader, uint64_t arena,
                                   GArray *segments, Walk *walk)
{
    if (reader_word(reader, arena + layout->system_bytes) == 0)
        return WALK_DONE;
    if (reader_int(reader, arena + ARENA_FLAGS) & ARENA_NONCONTIGUOUS) {
        walk->failure =
            g_strdup("is in pieces that malloc keeps no list of, since brk(2) once failed or "
                     "is turned off for huge pages\n"
                     "`stackshot alloc` can still tell who allocates.");
        return WALK_FAILED;
    }
    Segment segment = {{align_chunk(main_heap_start(layout, reader, arena)),
                        reader_word(reader, arena + layout->top)},
                       true};
    g_array_append_val(segments, segment);
    return segment.range.start <= segment.range.end
               ? WALK_DONE
               : walk_fail(walk, "the top chunk", segment.range.end);
}

/* The arena's malloc_state is in its first subheap, and its top chunk is in the last. */
static WalkResult add_subheaps(const ArenaLayout *layout, Reader *reader, uint64_t arena,
                               GArray *segments, Walk *walk)
{
    uint64_t top = reader_word(reader, arena + layout->top), header = arena % SUBHEAP_ALIGNMENT;
    for (uint64_t subheap = top - top % SUBHEAP_ALIGNMENT; subheap;
         subheap = reader_word(reader, subheap + SUBHEAP_PREVIOUS)) {
        uint64_t size = reader_word(reader, subheap + SUBHEAP_SIZE);
        if (reader_word(reader, subheap + SUBHEAP_ARENA) != arena || size > SUBHEAP_ALIGNMENT ||
            segments->len == MAX_SEGMENTS)
            return walk_fail(walk, "a part of an arena", subheap);
        bool has_top = top - subheap < size;
        uint64_t start =
            align_chunk(subheap + header == arena ? arena + arena_size(layout) : subheap + header);
        Segment segment = {{start, has_top ? top : subheap + size - CHUNK_HEADER}, has_top};
        g_array_append_val(segments, segment);
    }
    return WALK_DONE;
}

WalkResult glibc_list_segments(const Glibc *glibc, Reader *reader, const GArray *arenas,
                               GArray *segments, Walk *walk)
{
    WalkResult result = WALK_DONE;
    for (unsigned i = 0; result == WALK_DONE && i < arenas->len; i++) {
        uint64_t arena = g_array_index(arenas, uint64_t, i);
        result = reader_int(reader, arena + ARENA_LOCK) ? WALK_BUSY
                 : i == 0 ? add_main_segment(glibc->layout, reader, arena, segments, walk)
                          : add_subheaps(glibc->layout, reader, arena, segments, walk);
    }
    return result;
}
