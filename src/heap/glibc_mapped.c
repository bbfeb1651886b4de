/*
 * Finding the chunks that malloc got from mmap(2). They are recognised by their headers, and their
 * sum is checked against malloc's own total, mp_.mmapped_mem.
 */
#include <unistd.h>

#include "heap/glibc.h"
#include "process/memory.h"

enum {
    /* From mp_.sbrk_base. Before 2.24, max_total_mem lies between. */
    MMAPPED_MEM_OFFSET = -16,
    OLD_MMAPPED_MEM_OFFSET = -24,
    IS_HUGE_PAGE = 1, /* in prev_size, since 2.43 */
    SEARCH_STEP = 16 * 1024 * 1024,
};

#define MAX_SEARCH_SIZE (UINT64_C(256) << 30)

typedef struct {
    uint64_t prev_size, size_field, first_word;
} Header;

typedef struct {
    uint64_t address;
    Header header;
} MappedChunk;

typedef struct {
    pid_t tid;
    GArray *found;
    uint64_t bytes, searched;
} Search;

/* The size of the chunk's mapping. Since 2.43 the size field leaves out one header. */
static uint64_t size_of(Header header)
{
    uint64_t size = header.size_field - CHUNK_IS_MAPPED;
    return size % (uint64_t)getpagesize() ? size + CHUNK_HEADER : size;
}

/* Adds the chunk at `address` and returns its end, or returns 0 if no chunk starts there. */
static uint64_t add_chunk(Search *search, uint64_t address, Header header, uint64_t range_end)
{
    uint64_t size = size_of(header);
    if (header.prev_size > IS_HUGE_PAGE || !size || size % (uint64_t)getpagesize() ||
        size > range_end - address)
        return 0;
    g_array_append_vals(search->found, &(MappedChunk){address, header}, 1);
    search->bytes += size;
    return address + size;
}

/* The kernel merges adjacent mappings, so this adds consecutive chunks. Returns where they end. */
static uint64_t add_run(Search *search, uint64_t address, uint64_t range_end)
{
    Header header;
    for (uint64_t end; address < range_end &&
                       memory_read(search->tid, address, &header, sizeof header) == sizeof header &&
                       (end = add_chunk(search, address, header, range_end));)
        address = end;
    return address;
}

/* A stack's guard that MADV_GUARD_INSTALL made looks used, but cannot be read, and gives zeros. */
static Header *read_headers(pid_t tid, const GArray *pages)
{
    Header *headers = g_new0(Header, pages->len);
    for (size_t done = 0; done < pages->len; done++)
        done += memory_read_ranges(tid, &g_array_index(pages, struct iovec, done),
                                   pages->len - done, headers + done) /
                sizeof(Header);
    return headers;
}

/* Looks for a header on each used page of one SEARCH_STEP. Returns the address to continue from. */
static uint64_t search_pages(Search *search, uint64_t start, uint64_t range_end)
{
    uint64_t end = MIN(start + SEARCH_STEP, range_end), next = start;
    g_autoptr(GArray) pages = g_array_new(false, false, sizeof(struct iovec));
    memory_list_used_pages(search->tid, start, end, sizeof(Header), pages);
    g_autofree Header *headers = read_headers(search->tid, pages);
    for (size_t i = 0; i < pages->len; i++) {
        uint64_t address = (uintptr_t)g_array_index(pages, struct iovec, i).iov_base;
        uint64_t chunk_end =
            address >= next ? add_chunk(search, address, headers[i], range_end) : 0;
        next = MAX(next, chunk_end);
    }
    search->searched += end - start;
    return MAX(next, end);
}

static bool is_candidate(const Mapping *mapping)
{
    return mapping->readable && !mapping->shared && !mapping->inode &&
           (!mapping->path[0] || g_str_has_prefix(mapping->path, "[anon:"));
}

/* mprotect(2) or madvise(2) can split a chunk's mapping, so adjacent mappings are joined. */
static Range join_candidates(const GArray *mappings, unsigned *index)
{
    const Mapping *mapping = &g_array_index(mappings, Mapping, (*index)++);
    Range range = {mapping->start, is_candidate(mapping) ? mapping->end : mapping->start};
    for (mapping++; *index < mappings->len && mapping->start == range.end && is_candidate(mapping);
         mapping++, ++*index)
        range.end = mapping->end;
    return range;
}

static uint64_t skip_segment(const GArray *segments, uint64_t address)
{
    for (unsigned i = 0; i < segments->len; i++) {
        const Range *range = &g_array_index(segments, Segment, i).range;
        if (range->start - address < (uint64_t)getpagesize())
            return range->end + -range->end % (uint64_t)getpagesize();
    }
    return address;
}

static void search_map(Search *search, const MemoryMap *map, const GArray *segments,
                       bool is_thorough)
{
    g_array_set_size(search->found, 0);
    search->bytes = 0;
    for (unsigned index = 0; index < map->mappings->len;) {
        Range range = join_candidates(map->mappings, &index);
        uint64_t at = add_run(search, range.start, range.end);
        while (is_thorough && at < range.end && search->searched < MAX_SEARCH_SIZE) {
            at = skip_segment(segments, at);
            at = at < range.end ? add_run(search, search_pages(search, at, range.end), range.end)
                                : at;
        }
    }
}

static bool is_complete(const Search *search, const Glibc *glibc, Reader *reader)
{
    uint64_t base = glibc->sbrk_base_address;
    if (base && glibc->layout->predates_tcache &&
        search->bytes == reader_word(reader, base + OLD_MMAPPED_MEM_OFFSET))
        return true;
    return base && search->bytes == reader_word(reader, base + MMAPPED_MEM_OFFSET);
}

WalkResult glibc_walk_mapped(const Glibc *glibc, Reader *reader, const GArray *segments,
                             CachedChunks *cached, HeapVisitor visitor, Walk *walk)
{
    g_autoptr(GArray) found = g_array_new(false, false, sizeof(MappedChunk));
    Search search = {reader->tid, found, 0, 0};
    g_autoptr(MemoryMap) map =
        is_complete(&search, glibc, reader) ? NULL : memory_map_read(reader->tid);
    for (int pass = 0; map && pass < 2 && !is_complete(&search, glibc, reader); pass++)
        search_map(&search, map, segments, pass > 0);
    if (!is_complete(&search, glibc, reader)) {
        if (!walk->is_last_try)
            return walk_fail(walk, "the count of large chunks", glibc->sbrk_base_address);
        g_ptr_array_add(walk->notes,
                        "The chunks that have a mapping of their own do not add up to malloc's own "
                        "count of them, so the largest sizes may be wrong.");
    }
    for (unsigned i = 0; i < found->len; i++) {
        const MappedChunk *chunk = &g_array_index(found, MappedChunk, i);
        uint64_t size = size_of(chunk->header);
        if (cached_has(cached, chunk->address)) {
            cached->count--;
            walk->slack.free += (int64_t)size;
            continue;
        }
        visitor.visit(visitor.data, chunk->address + CHUNK_HEADER, size,
                      native_type(glibc->types, reader, chunk->header.first_word, size));
    }
    return WALK_DONE;
}
