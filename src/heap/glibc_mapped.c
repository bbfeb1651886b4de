/* Large chunks, which are sought by their headers and checked against malloc's own total. */
#include <unistd.h>

#include "heap/glibc.h"
#include "target/memory.h"

enum {
    /* In mp_, from sbrk_base. */
    SETTINGS_MAPPED_BYTES = -16,
    SEARCH_STEP = 16 * 1024 * 1024,
};

#define LARGEST_SEARCH (UINT64_C(256) << 30)

typedef struct {
    uint64_t lead, size_field, first_word;
} Header;

typedef struct {
    uint64_t address;
    Header header;
} Found;

typedef struct {
    pid_t tid;
    GArray *found;
    uint64_t bytes, searched;
} Search;

static uint64_t size_of(Header header)
{
    return header.size_field - CHUNK_IS_MAPPED;
}

/* Returns the chunk's end, or 0 if none starts there. */
static uint64_t add_chunk(Search *search, uint64_t address, Header header, uint64_t limit)
{
    uint64_t size = size_of(header);
    if (header.lead || !size || size % (uint64_t)getpagesize() || size > limit - address)
        return 0;
    g_array_append_vals(search->found, &(Found){address, header}, 1);
    search->bytes += size;
    return address + size;
}

/* The kernel joins neighbouring mappings. Returns where the chunks that follow each other end. */
static uint64_t add_run(Search *search, uint64_t address, uint64_t limit)
{
    Header header;
    for (uint64_t end; address < limit &&
                       memory_read(search->tid, address, &header, sizeof header) == sizeof header &&
                       (end = add_chunk(search, address, header, limit));)
        address = end;
    return address;
}

/* Returns where to go on. */
static uint64_t search_pages(Search *search, uint64_t start, uint64_t limit)
{
    uint64_t end = MIN(start + SEARCH_STEP, limit), next = start;
    g_autoptr(GArray) pages = g_array_new(false, false, sizeof(struct iovec));
    memory_list_used_pages(search->tid, start, end, sizeof(Header), pages);
    g_autofree Header *headers = g_new(Header, pages->len);
    size_t count =
        memory_read_ranges(search->tid, (void *)pages->data, pages->len, headers) / sizeof(Header);
    for (size_t i = 0; i < count; i++) {
        uint64_t address = (uintptr_t)g_array_index(pages, struct iovec, i).iov_base;
        uint64_t chunk_end = address >= next ? add_chunk(search, address, headers[i], limit) : 0;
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

/* A change of protection or advice splits a chunk's mapping. */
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
        while (is_thorough && at < range.end && search->searched < LARGEST_SEARCH) {
            at = skip_segment(segments, at);
            at = at < range.end ? add_run(search, search_pages(search, at, range.end), range.end)
                                : at;
        }
    }
}

static bool is_complete(const Search *search, const Glibc *glibc, Reader *reader)
{
    return glibc->settings_break &&
           search->bytes == reader_word(reader, glibc->settings_break + SETTINGS_MAPPED_BYTES);
}

WalkResult glibc_walk_mapped(const Glibc *glibc, Reader *reader, const GArray *segments,
                             HeapVisitor visitor, Walk *walk)
{
    g_autoptr(GArray) found = g_array_new(false, false, sizeof(Found));
    Search search = {reader->tid, found, 0, 0};
    g_autoptr(MemoryMap) map =
        is_complete(&search, glibc, reader) ? NULL : memory_map_read(reader->tid);
    for (int pass = 0; map && pass < 2 && !is_complete(&search, glibc, reader); pass++)
        search_map(&search, map, segments, pass > 0);
    if (!is_complete(&search, glibc, reader)) {
        if (!walk->is_last)
            return walk_fail(walk, "the count of large chunks", glibc->settings_break);
        g_ptr_array_add(walk->notes,
                        "The chunks that have a mapping of their own do not add up to malloc's own "
                        "count of them, so the largest sizes may be wrong.");
    }
    for (unsigned i = 0; i < found->len; i++) {
        const Found *chunk = &g_array_index(found, Found, i);
        uint64_t size = size_of(chunk->header);
        visitor.visit(visitor.data, chunk->address + CHUNK_HEADER, size,
                      native_type(glibc->types, reader, chunk->header.first_word, size));
    }
    return WALK_DONE;
}
