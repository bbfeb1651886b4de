#include "process/maps.h"

#include <string.h>
#include <sys/sysmacros.h>

#include "base/range_index.h"
#include "process/image_header.h"
#include "process/memory.h"
#include "process/procfs.h"

/* The loader maps a file's first page just below its code, with at most a few segments between. */
enum {
    MAX_MAPPINGS_BACK = 8,
};

static const Mapping *mapping_at(const MemoryMap *map, unsigned index)
{
    return &g_array_index(map->mappings, Mapping, index);
}

/* Parses a number, and moves `cursor` past it and the separator that follows. */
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
    map->copies = g_ptr_array_new_with_free_func(g_free);
    uint64_t previous_end = 0;
    for (char *line; (line = strsep(&text, "\n"));) {
        Mapping mapping;
        /* /proc/PID/maps can repeat a range if the mappings change while it is read. */
        if (parse_mapping(line, &mapping) && mapping.start >= previous_end) {
            g_array_append_val(map->mappings, mapping);
            previous_end = mapping.end;
        }
    }
    return map;
}

static uint64_t find_header(const MemoryMap *map, unsigned code_index)
{
    const Mapping *code = mapping_at(map, code_index);
    for (unsigned back = 0; back <= MIN(code_index, (unsigned)MAX_MAPPINGS_BACK); back++) {
        const Mapping *candidate = mapping_at(map, code_index - back);
        if (candidate->inode == code->inode && candidate->device == code->device &&
            candidate->offset == 0 && candidate->readable)
            return candidate->start;
    }
    return 0;
}

static bool is_anonymous(const Mapping *mapping)
{
    return !mapping->path[0] || g_str_has_prefix(mapping->path, "/anon_hugepage") ||
           g_str_has_prefix(mapping->path, "[anon:");
}

const Mapping *memory_map_find_moved_from(const MemoryMap *map, unsigned index)
{
    const Mapping *code = mapping_at(map, index);
    for (unsigned back = 1;
         code->executable && is_anonymous(code) && back <= MIN(index, (unsigned)MAX_MAPPINGS_BACK);
         back++) {
        const Mapping *earlier = code - back;
        if (earlier->inode && earlier->offset == 0 && earlier->readable && !is_anonymous(earlier))
            return earlier;
    }
    return NULL;
}

bool mapping_adopt_file(Mapping *code, const Mapping *first, const uint8_t *header)
{
    g_auto(ImageHeader) image = image_header_parse(header);
    const GElf_Phdr *lowest = image_header_segment(&image, PT_LOAD);
    uint64_t address = lowest ? code->start - first->start + lowest->p_vaddr - lowest->p_offset : 0;
    for (unsigned i = 0; lowest && i < image.segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(image.segments, GElf_Phdr, i);
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X) ||
            address >= segment->p_vaddr + segment->p_filesz ||
            address + (code->end - code->start) <= segment->p_vaddr ||
            address + segment->p_offset < segment->p_vaddr)
            continue;
        code->offset = address - segment->p_vaddr + segment->p_offset;
        code->device = first->device;
        code->inode = first->inode;
        code->path = first->path;
        return true;
    }
    return false;
}

static void adopt_moved_code(MemoryMap *map, pid_t tid)
{
    for (unsigned i = 0; i < map->mappings->len; i++) {
        const Mapping *first = memory_map_find_moved_from(map, i);
        uint8_t header[IMAGE_HEADER_SIZE];
        if (first && memory_read(tid, first->start, header, sizeof header) == sizeof header)
            mapping_adopt_file(&g_array_index(map->mappings, Mapping, i), first, header);
    }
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
    adopt_moved_code(map, tid);
    read_headers(map, tid);
    return g_steal_pointer(&map);
}

void memory_map_free(MemoryMap *map)
{
    g_array_unref(map->mappings);
    g_array_unref(map->header_ranges);
    g_ptr_array_unref(map->copies);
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
    /* The main stack may have grown downwards since the map was read. */
    const Mapping *nearest =
        mapping || after == map->mappings->len ? mapping : mapping_at(map, after);
    if (nearest && g_str_equal(nearest->path, "[stack]"))
        return nearest->end;
    /* Any other thread's stack has an unreadable guard page directly below it. */
    const Mapping *below = mapping && after > 1 ? mapping - 1 : NULL;
    return below && !below->readable && below->end == mapping->start ? mapping->end : 0;
}

uint64_t memory_map_address_mask(const MemoryMap *map)
{
    uint64_t end =
        map->mappings->len ? g_array_index(map->mappings, Mapping, map->mappings->len - 1).end : 0;
    return UINT64_MAX >> __builtin_clzll((end - 1) | 1);
}
