#include "target/maps.h"

#include <string.h>
#include <sys/sysmacros.h>

#include "profile/range_index.h"
#include "target/memory.h"
#include "target/procfs.h"

static const Mapping *mapping_at(const MemoryMap *map, unsigned index)
{
    return &g_array_index(map->mappings, Mapping, index);
}

/* Takes a number and the separator after it. */
static uint64_t take_number(char **cursor, unsigned base)
{
    uint64_t number = g_ascii_strtoull(*cursor, cursor, base);
    *cursor += **cursor != '\0';
    return number;
}

/* "start-end perms offset major:minor inode path" */
static bool parse_mapping(char *line, Mapping *mapping)
{
    *mapping = (Mapping){0};
    mapping->start = take_number(&line, 16);
    mapping->end = take_number(&line, 16);
    if (strnlen(line, 5) < 5)
        return false;
    mapping->readable = line[0] == 'r';
    mapping->executable = line[2] == 'x';
    mapping->shared = line[3] == 's';
    line += 5;
    mapping->offset = take_number(&line, 16);
    unsigned major = (unsigned)take_number(&line, 16);
    mapping->device = makedev(major, (unsigned)take_number(&line, 16));
    mapping->inode = take_number(&line, 10);
    mapping->path = line + strspn(line, " ");
    return mapping->start < mapping->end;
}

MemoryMap *memory_map_parse(char *text)
{
    MemoryMap *map = g_new0(MemoryMap, 1);
    map->text = text;
    map->mappings = g_array_new(false, false, sizeof(Mapping));
    map->header_ranges = g_array_new(false, false, sizeof(struct iovec));
    map->dumped_headers = g_ptr_array_new_with_free_func(g_free);
    uint64_t previous_end = 0;
    for (char *line; (line = strsep(&text, "\n"));) {
        Mapping mapping;
        /* A map that changes while it is read can repeat a range. */
        if (parse_mapping(line, &mapping) && mapping.start >= previous_end) {
            g_array_append_val(map->mappings, mapping);
            previous_end = mapping.end;
        }
    }
    return map;
}

/* The loader maps a file's first page just below its code, with at most a few segments between. */
static uint64_t find_header(const MemoryMap *map, unsigned code_index)
{
    enum {
        FURTHEST = 8
    };
    const Mapping *code = mapping_at(map, code_index);
    for (unsigned back = 0; back <= MIN(code_index, (unsigned)FURTHEST); back++) {
        const Mapping *candidate = mapping_at(map, code_index - back);
        if (candidate->inode == code->inode && candidate->device == code->device &&
            candidate->offset == 0 && candidate->readable)
            return candidate->start;
    }
    return 0;
}

static bool holds_image_code(const Mapping *mapping)
{
    return mapping->executable && (mapping->inode || g_str_equal(mapping->path, "[vdso]"));
}

static void read_headers(MemoryMap *map, pid_t tid)
{
    size_t images = 0;
    for (unsigned i = 0; i < map->mappings->len; i++)
        images += holds_image_code(mapping_at(map, i));
    map->headers = g_malloc_n(images, IMAGE_HEADER_SIZE);

    for (unsigned i = 0; i < map->mappings->len; i++) {
        Mapping *mapping = &g_array_index(map->mappings, Mapping, i);
        uint64_t address = holds_image_code(mapping) ? find_header(map, i) : 0;
        if (!address)
            continue;
        uint8_t *header = map->headers + (size_t)map->header_ranges->len * IMAGE_HEADER_SIZE;
        /* Shared memory that a JIT writes code to is a file too, but no ELF image. */
        if (memory_read(tid, address, header, IMAGE_HEADER_SIZE) != IMAGE_HEADER_SIZE ||
            memcmp(header, "\177ELF", 4) != 0)
            continue;
        struct iovec range = memory_range(address, IMAGE_HEADER_SIZE);
        g_array_append_val(map->header_ranges, range);
        mapping->header_address = address;
        mapping->header = header;
    }
}

MemoryMap *memory_map_read(pid_t tid)
{
    char *text = procfs_read("/proc/%d/maps", tid);
    if (!text)
        return NULL;
    g_autoptr(MemoryMap) map = memory_map_parse(text);
    if (map->mappings->len == 0)
        return NULL;
    read_headers(map, tid);
    return g_steal_pointer(&map);
}

void memory_map_free(MemoryMap *map)
{
    g_array_unref(map->mappings);
    g_array_unref(map->header_ranges);
    g_ptr_array_unref(map->dumped_headers);
    g_free(map->headers);
    g_free(map->text);
    g_free(map);
}

bool memory_map_images_unchanged(const MemoryMap *map, pid_t tid)
{
    const GArray *ranges = map->header_ranges;
    size_t size = (size_t)ranges->len * IMAGE_HEADER_SIZE;
    if (size == 0)
        return false;
    g_autofree uint8_t *now = g_malloc(size);
    return memory_read_ranges(tid, (const struct iovec *)ranges->data, ranges->len, now) == size &&
           memcmp(now, map->headers, size) == 0;
}

const Mapping *memory_map_find(const MemoryMap *map, uint64_t address)
{
    return range_index_find(map->mappings, address);
}

uint64_t memory_map_stack_top(const MemoryMap *map, uint64_t sp)
{
    unsigned after = range_index_after(map->mappings, sp);
    const Mapping *mapping = memory_map_find(map, sp);
    /* The main stack may have grown below where the map saw it start. */
    const Mapping *nearest =
        mapping || after == map->mappings->len ? mapping : mapping_at(map, after);
    if (nearest && g_str_equal(nearest->path, "[stack]"))
        return nearest->end;
    /* A thread's stack sits on a guard page. */
    const Mapping *below = mapping && after > 1 ? mapping - 1 : NULL;
    return below && !below->readable && below->end == mapping->start ? mapping->end : 0;
}

uint64_t memory_map_address_mask(const MemoryMap *map)
{
    uint64_t end =
        map->mappings->len ? g_array_index(map->mappings, Mapping, map->mappings->len - 1).end : 0;
    return UINT64_MAX >> __builtin_clzll((end - 1) | 1);
}
