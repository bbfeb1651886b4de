/* The heap walker for glibc's malloc. */
#include "heap/glibc.h"

#include "base/error.h"
#include "heap/allocator.h"

enum {
    /* Most of malloc.c's functions have no symbol, but all are within this many bytes of malloc. */
    CODE_BEFORE_MALLOC = 24 * 1024,
    CODE_AFTER_MALLOC = 16 * 1024,
    MAX_DATA_SIZE = 64 * 1024 * 1024,
};

#define UNKNOWN_HEAP_REMEDY                                                                        \
    "\n`stackshot heap` knows 64-bit glibc 2.17 to 2.43, and Mono. `stackshot alloc` knows any "   \
    "malloc."

static bool find_arena_in(Glibc *glibc, Reader *reader, Placement library)
{
    const GArray *segments = module_file(library.module)->segments;
    for (unsigned i = 0; i < segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(segments, GElf_Phdr, i);
        uint64_t start = (library.bias + segment->p_vaddr) & ~(sizeof start - 1);
        glibc->data = (Range){start, start + MIN(segment->p_filesz, (uint64_t)MAX_DATA_SIZE)};
        if (segment->p_flags & PF_W && glibc_find_arena(glibc, reader))
            return true;
    }
    return false;
}

static void set_unknown_heap_error(const Process *process, Placement allocator, GError **error)
{
    const char *path = allocator.module ? module_path(allocator.module) : "";
    const char *reason = !path[0] ? ""
                         : module_is_shared_glibc(allocator.module)
                             ? ": it has yet to call malloc, or has an unknown version of "
                             : ": its malloc is that of ";
    g_set_error(error, TARGET_ERROR, TARGET_ERROR_FAILED,
                "process %d has no heap of a known kind%s%s" UNKNOWN_HEAP_REMEDY, process->pid,
                reason, path);
}

static void *open_walker(Runtimes *runtimes, GError **error)
{
    const RuntimeHost *host = runtimes_host(runtimes);
    const Process *process = host->process;
    Placement allocator = allocator_find(host->space);
    /* A stripped static program has no malloc symbol, so its first module is searched. */
    Placement library = allocator.module ? allocator : runtime_find_module(host, "*");
    g_autoptr(Reader) reader = reader_new(process_live_tid(process));
    Glibc glibc = {.host = host};
    if (process->arch->word_size != sizeof(uint64_t)) {
        g_set_error(error, TARGET_ERROR, TARGET_ERROR_FAILED,
                    "process %d is a 32-bit one" UNKNOWN_HEAP_REMEDY, process->pid);
        return NULL;
    }
    if (!library.module || !module_file(library.module) ||
        !find_arena_in(&glibc, reader, library)) {
        set_unknown_heap_error(process, allocator, error);
        return NULL;
    }
    glibc.malloc_address = allocator_function(library, "malloc");
    glibc.types = native_types_new(host);
    glibc_find_tcache(&glibc, reader);
    return g_memdup2(&glibc, sizeof glibc);
}

static void free_walker(void *data)
{
    g_free(((Glibc *)data)->types);
    g_free(data);
}

static bool is_allocator_code(const void *data, uint64_t pc)
{
    return pc - (((const Glibc *)data)->malloc_address - CODE_BEFORE_MALLOC) <
           CODE_BEFORE_MALLOC + CODE_AFTER_MALLOC;
}

static WalkResult fail_at_chunk(Walk *walk, uint64_t chunk, uint64_t size)
{
    if (size != CHUNK_HEADER)
        return walk_fail(walk, "the header of the chunk", chunk);
    walk->failure =
        g_strdup("has a gap that malloc keeps no record of, since other code calls sbrk(2) too\n"
                 "`stackshot alloc` can still tell who allocates.");
    return WALK_FAILED;
}

/* A chunk's PREV_INUSE bit is in the next chunk's header, as is its prev_size if it is free. */
static WalkResult walk_segment(Glibc *glibc, Reader *reader, Segment segment, CachedChunks *cached,
                               HeapVisitor visitor, Walk *walk)
{
    const size_t view_size = CHUNK_HEADER + sizeof(uint64_t);
    uint64_t chunk = segment.range.start, end = segment.range.end;
    Bytes view = reader_view(reader, chunk, view_size);
    while (chunk != end) {
        uint64_t size = bytes_u64(view, CHUNK_SIZE_FIELD) & ~(uint64_t)CHUNK_FLAGS;
        if (size == end - chunk && !segment.ends_at_top)
            break;
        if (size < CHUNK_MIN_SIZE || size % CHUNK_ALIGNMENT || size > end - chunk)
            return fail_at_chunk(walk, chunk, size);
        uint64_t first_word = bytes_u64(view, CHUNK_HEADER);
        view = reader_view(reader, chunk + size, view_size);
        bool is_marked_used = bytes_u64(view, CHUNK_SIZE_FIELD) & CHUNK_PREV_IN_USE;
        if (!is_marked_used && (!view.size || bytes_u64(view, 0) != size))
            return walk_fail(walk, "the header of the chunk", chunk + size);
        bool is_cached = cached_has(cached, chunk);
        cached->count -= is_cached;
        if (is_marked_used && !is_cached)
            visitor.visit(visitor.data, chunk + CHUNK_HEADER, size,
                          native_type(glibc->types, reader, first_word, size));
        else
            walk->slack.fragmented += (int64_t)size;
        chunk += size;
    }
    walk->slack.free += segment.ends_at_top ? (int64_t)chunk_size(reader, end) : 0;
    return WALK_DONE;
}

/* The quick steps come first, since any step may fail and make the caller try again. */
static WalkResult walk_heap(void *data, Reader *reader, HeapVisitor visitor, Walk *walk)
{
    Glibc *glibc = data;
    g_autoptr(GArray) arenas = glibc_list_arenas(glibc, reader);
    g_autoptr(GArray) segments = g_array_new(false, false, sizeof(Segment));
    g_auto(CachedChunks) cached = cached_new();
    if (arenas->len == 0)
        return walk_fail(walk, "the list of arenas", glibc->main_arena);
    glibc_find_arena(glibc, reader); /* mp_.sbrk_base is missed if the arena was changing */
    WalkResult result = glibc_list_segments(glibc, reader, arenas, segments, walk);
    if (result == WALK_DONE)
        result = glibc_list_cached(glibc, reader, arenas, &cached, walk);
    if (result == WALK_DONE)
        result = glibc_walk_mapped(glibc, reader, segments, &cached, visitor, walk);
    for (unsigned i = 0; result == WALK_DONE && i < segments->len; i++)
        result = walk_segment(glibc, reader, g_array_index(segments, Segment, i), &cached, visitor,
                              walk);
    walk->slack.free += walk->slack.fragmented;
    return result == WALK_DONE && cached.count
               ? walk_fail(walk, "a list of free chunks of the arena", glibc->main_arena)
               : result;
}

static char *type_name(const void *data, uint64_t type)
{
    return native_type_name(((const Glibc *)data)->types, type);
}

const WalkerClass glibc_walker = {open_walker, free_walker, is_allocator_code, walk_heap,
                                  type_name};
