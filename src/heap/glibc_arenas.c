/* Finding malloc's arenas, and the stretches of memory that each has. */
#include "heap/glibc.h"

enum {
    MOST_ARENAS = 8192,
    MOST_SEGMENTS = 65536,
    ARENA_IS_SCATTERED = 2,
    /* The header of each stretch of an arena other than the main one. */
    STRETCH_ALIGNMENT = 64 * 1024 * 1024,
    STRETCH_ARENA = 0,
    STRETCH_PREVIOUS = 8,
    STRETCH_SIZE = 16,
};

static uint64_t align_chunk(uint64_t address)
{
    return address + -address % CHUNK_ALIGNMENT;
}

/* The last bin is never used, and an empty bin points to itself. */
static bool looks_like_arena(Reader *reader, uint64_t arena)
{
    uint64_t bin = arena + ARENA_LAST_BIN;
    return reader_word(reader, bin) == bin - CHUNK_HEADER &&
           reader_word(reader, bin + sizeof bin) == bin - CHUNK_HEADER;
}

GArray *glibc_list_arenas(Reader *reader, uint64_t main_arena)
{
    GArray *arenas = g_array_new(false, false, sizeof(uint64_t));
    for (uint64_t arena = main_arena;
         arenas->len < MOST_ARENAS && looks_like_arena(reader, arena);) {
        g_array_append_val(arenas, arena);
        arena = reader_word(reader, arena + ARENA_NEXT);
        if (arena == main_arena)
            return arenas;
    }
    return g_array_set_size(arenas, 0);
}

static uint64_t main_heap_start(Reader *reader, uint64_t arena)
{
    uint64_t top = reader_word(reader, arena + ARENA_TOP);
    return top + chunk_size(reader, top) - reader_word(reader, arena + ARENA_SYSTEM_BYTES);
}

/* The one variable outside the arena that holds where the main heap starts. */
static uint64_t find_settings_break(const Glibc *glibc, Reader *reader)
{
    uint64_t start = main_heap_start(reader, glibc->main_arena);
    for (uint64_t at = glibc->data.start; at < glibc->data.end; at += sizeof at)
        if (at - glibc->main_arena >= ARENA_SIZE && reader_word(reader, at) == start)
            return at;
    return 0;
}

bool glibc_find_arena(Glibc *glibc, Reader *reader)
{
    for (uint64_t at = glibc->data.start; !glibc->main_arena && at < glibc->data.end;
         at += sizeof at) {
        g_autoptr(GArray) arenas =
            looks_like_arena(reader, at) ? glibc_list_arenas(reader, at) : NULL;
        glibc->main_arena = arenas && arenas->len > 0 ? at : 0;
    }
    if (glibc->main_arena && !glibc->settings_break)
        glibc->settings_break = find_settings_break(glibc, reader);
    return glibc->main_arena != 0;
}

static WalkResult add_main_segment(Reader *reader, uint64_t arena, GArray *segments, Walk *walk)
{
    if (reader_word(reader, arena + ARENA_SYSTEM_BYTES) == 0)
        return WALK_DONE;
    if (reader_int(reader, arena + ARENA_FLAGS) & ARENA_IS_SCATTERED) {
        walk->fault =
            g_strdup("is in pieces that malloc keeps no list of, since brk(2) once failed\n"
                     "`stackshot alloc` can still tell who allocates.");
        return WALK_FAILED;
    }
    Segment segment = {
        {align_chunk(main_heap_start(reader, arena)), reader_word(reader, arena + ARENA_TOP)},
        true};
    g_array_append_val(segments, segment);
    return segment.range.start <= segment.range.end
               ? WALK_DONE
               : walk_fail(walk, "the top chunk", segment.range.end);
}

/* The arena itself is in its first stretch, and its top chunk in the last. */
static WalkResult add_stretches(Reader *reader, uint64_t arena, GArray *segments, Walk *walk)
{
    uint64_t top = reader_word(reader, arena + ARENA_TOP), header = arena % STRETCH_ALIGNMENT;
    for (uint64_t stretch = top - top % STRETCH_ALIGNMENT; stretch;
         stretch = reader_word(reader, stretch + STRETCH_PREVIOUS)) {
        uint64_t size = reader_word(reader, stretch + STRETCH_SIZE);
        if (reader_word(reader, stretch + STRETCH_ARENA) != arena || size > STRETCH_ALIGNMENT ||
            segments->len == MOST_SEGMENTS)
            return walk_fail(walk, "a part of an arena", stretch);
        bool has_top = top - stretch < size;
        uint64_t start =
            align_chunk(stretch + header == arena ? arena + ARENA_SIZE : stretch + header);
        Segment segment = {{start, has_top ? top : stretch + size - CHUNK_HEADER}, has_top};
        g_array_append_val(segments, segment);
    }
    return WALK_DONE;
}

WalkResult glibc_list_segments(Reader *reader, const GArray *arenas, GArray *segments, Walk *walk)
{
    WalkResult result = WALK_DONE;
    for (unsigned i = 0; result == WALK_DONE && i < arenas->len; i++) {
        uint64_t arena = g_array_index(arenas, uint64_t, i);
        result = reader_int(reader, arena + ARENA_LOCK) ? WALK_BUSY
                 : i == 0 ? add_main_segment(reader, arena, segments, walk)
                          : add_stretches(reader, arena, segments, walk);
    }
    return result;
}
