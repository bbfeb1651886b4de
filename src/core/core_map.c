#include "core/core_map.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/range_index.h"
#include "process/image_header.h"

enum {
    MAX_LIBRARIES = 4096,
    MAX_DYNAMIC_ENTRIES = 512,
    PAGE_SIZE = 4096,
    /* Indexes of words in struct r_debug (r_map) and struct link_map (l_addr, l_name, l_next). */
    DEBUG_FIRST_LINK = 1,
    LINK_BIAS = 0,
    LINK_NAME = 1,
    LINK_NEXT = 3,
};

typedef struct {
    uint8_t bytes[IMAGE_HEADER_SIZE];
} HeaderBytes;

static bool read_file_header(const FileView *files, const char *path, HeaderBytes *header)
{
    int fd = -1;
    for (Root root = TARGET_ROOT; fd < 0 && root <= STACKSHOT_ROOT; root++)
        fd = file_view_open(files, root, path);
    *header = (HeaderBytes){0};
    bool is_elf =
        fd >= 0 && read(fd, header, sizeof *header) > 0 && !memcmp(header, ELFMAG, SELFMAG);
    if (fd >= 0)
        close(fd);
    return is_elf;
}

static uint64_t read_word(const CoreFile *core, uint64_t address, unsigned index)
{
    uint64_t word = 0;
    memory_dump_read(core->memory, address + index * core->arch->word_size, &word,
                     core->arch->word_size);
    return word;
}

static void list_segments(CoreFile *core, const ImageHeader *image, const char *path, uint64_t bias)
{
    for (unsigned i = 0; i < image->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(image->segments, GElf_Phdr, i);
        uint64_t start = bias + segment->p_vaddr, slack = segment->p_offset % PAGE_SIZE;
        if (segment->p_type == PT_LOAD)
            g_array_append_vals(core->mappings,
                                &(CoreMapping){start - slack, start + segment->p_filesz,
                                               segment->p_offset - slack, g_strdup(path)},
                                1);
    }
}

static uint64_t find_first_link(const CoreFile *core, const ImageHeader *program, uint64_t bias)
{
    const GElf_Phdr *dynamic = image_header_segment(program, PT_DYNAMIC);
    for (unsigned i = 0; dynamic && i < 2 * MAX_DYNAMIC_ENTRIES; i += 2) {
        uint64_t tag = read_word(core, bias + dynamic->p_vaddr, i);
        if (tag == DT_DEBUG)
            return read_word(core, read_word(core, bias + dynamic->p_vaddr, i + 1),
                             DEBUG_FIRST_LINK);
        if (tag == DT_NULL)
            break;
    }
    return 0;
}

/* qemu and old kernels write no NT_FILE note, so the files come from the loader's link_map list. */
static void list_files_by_loader(CoreFile *core, const FileView *files, const ImageHeader *program,
                                 const char *program_path)
{
    uint64_t bias = core->entry - program->header.e_entry;
    list_segments(core, program, program_path, bias);
    uint64_t link = find_first_link(core, program, bias);
    for (unsigned i = 0; link && i < MAX_LIBRARIES; i++, link = read_word(core, link, LINK_NEXT)) {
        char path[PATH_MAX];
        path[memory_dump_read(core->memory, read_word(core, link, LINK_NAME), path,
                              sizeof path - 1)] = '\0';
        HeaderBytes bytes;
        if (path[0] != '/' || !read_file_header(files, path, &bytes))
            continue;
        g_auto(ImageHeader) library = image_header_parse(bytes.bytes);
        list_segments(core, &library, path, read_word(core, link, LINK_BIAS));
    }
}

/* The mapping of the executable's first page; NULL if the core does not say. */
static const CoreMapping *find_program(const CoreFile *core)
{
    const CoreMapping *first = NULL;
    for (unsigned i = 0; i < core->mappings->len; i++) {
        const CoreMapping *mapping = &g_array_index(core->mappings, CoreMapping, i);
        if (mapping->offset == 0 && !(first && g_str_equal(first->path, mapping->path)))
            first = mapping;
        if (core->entry - mapping->start < mapping->end - mapping->start)
            return first;
    }
    return NULL;
}

static bool is_same_program(const CoreFile *core, const HeaderBytes *bytes,
                            const ImageHeader *given)
{
    const CoreMapping *mapping = find_program(core);
    HeaderBytes dumped;
    if (given->header.e_machine != core->arch->elf_machine ||
        (core->entry - given->header.e_entry) % PAGE_SIZE != 0)
        return false;
    if (!mapping ||
        memory_dump_read(core->memory, mapping->start, &dumped, sizeof dumped) != sizeof dumped)
        return true;
    g_auto(ImageHeader) image = image_header_parse(dumped.bytes);
    return image.build_id ? g_strcmp0(image.build_id, given->build_id) == 0
                          : memcmp(&dumped, bytes, sizeof dumped) == 0;
}

static bool use_given_program(CoreFile *core, const FileView *files, const char *path,
                              GError **error)
{
    HeaderBytes bytes;
    read_file_header(files, path, &bytes);
    g_auto(ImageHeader) image = image_header_parse(bytes.bytes);
    const CoreMapping *first = find_program(core);
    g_autofree char *dumped_path = g_strdup(first ? first->path : core->name);
    if (!is_same_program(core, &bytes, &image)) {
        g_set_error(error, TARGET_ERROR, TARGET_ERROR_FAILED,
                    "%s is the wrong executable: it is not the build that dumped this core\n"
                    "Give --exe the very build of %s that was running.",
                    path, dumped_path);
        return false;
    }
    if (core->mappings->len == 0)
        list_files_by_loader(core, files, &image, path);
    for (unsigned i = 0; first && i < core->mappings->len; i++) {
        CoreMapping *mapping = &g_array_index(core->mappings, CoreMapping, i);
        if (g_str_equal(mapping->path, dumped_path)) {
            g_free(mapping->path);
            mapping->path = g_strdup(path);
        }
    }
    return true;
}

/* gcore omits the segments that it can read from files, so the core lacks their PF_X flags. */
static bool holds_code(const ImageHeader *image, const CoreMapping *mapping)
{
    for (unsigned i = 0; i < image->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(image->segments, GElf_Phdr, i);
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
            mapping->offset < segment->p_offset + segment->p_filesz &&
            segment->p_offset < mapping->offset + (mapping->end - mapping->start))
            return true;
    }
    return false;
}

typedef struct {
    CoreFile *core;
    const FileView *files;
    MemoryMap *map;
    GPtrArray *unchecked;
    const CoreMapping *first; /* of the file whose mappings are being added */
    const uint8_t *header;    /* that file's first bytes; NULL if unavailable or not ELF */
    ImageHeader image;
} Builder;

/* The map outlives the CoreFile, so it needs its own copy of all that it points to. */
static const void *keep_copy(MemoryMap *map, const void *bytes, size_t size)
{
    void *copy = g_memdup2(bytes, size);
    g_ptr_array_add(map->copies, copy);
    return copy;
}

static void begin_file(Builder *builder, const CoreMapping *first)
{
    HeaderBytes bytes = {0};
    bool is_dumped =
        memory_dump_read(builder->core->memory, first->start, &bytes, sizeof bytes) == sizeof bytes;
    if (!is_dumped && read_file_header(builder->files, first->path, &bytes))
        g_ptr_array_add(builder->unchecked, first->path);
    image_header_clear(&builder->image);
    builder->image = image_header_parse(bytes.bytes);
    builder->first = first;
    builder->header =
        memcmp(&bytes, ELFMAG, SELFMAG) == 0 ? keep_copy(builder->map, &bytes, sizeof bytes) : NULL;
}

static void add_file_mapping(Builder *builder, const CoreMapping *listed)
{
    bool is_same_file = builder->first && g_str_equal(builder->first->path, listed->path);
    if (listed->offset == 0 && !is_same_file)
        begin_file(builder, listed);
    const uint8_t *header = is_same_file || listed->offset == 0 ? builder->header : NULL;
    const DumpSegment *segment = range_index_find(builder->core->memory->segments, listed->start);
    Mapping mapping = {
        .start = listed->start,
        .end = listed->end,
        .offset = listed->offset,
        .inode = g_str_hash(listed->path) | 1,
        .readable = true,
        .executable = segment ? segment->executable : header && holds_code(&builder->image, listed),
        .path = keep_copy(builder->map, listed->path, strlen(listed->path) + 1),
    };
    if (mapping.executable && header) {
        mapping.header = header;
        mapping.header_address = builder->first->start;
    }
    if (mapping.start < mapping.end)
        g_array_append_val(builder->map->mappings, mapping);
}

/* A part of a file's code may be mapped again far from the rest, as V8 does with its builtins. */
static void mark_copies_of_code(const CoreFile *core, MemoryMap *map)
{
    g_autoptr(GHashTable) code_by_path = g_hash_table_new(g_str_hash, g_str_equal);
    Mapping *mappings = (Mapping *)map->mappings->data;
    for (unsigned i = 0; i < map->mappings->len; i++)
        if (mappings[i].header)
            g_hash_table_insert(code_by_path, (void *)mappings[i].path, &mappings[i]);
    for (unsigned i = 0; i < map->mappings->len; i++) {
        const Mapping *code = g_hash_table_lookup(code_by_path, mappings[i].path);
        if (code && mappings[i].offset > code->offset &&
            mappings[i].offset - code->offset + (mappings[i].end - mappings[i].start) <
                code->end - code->start &&
            !range_index_find(core->memory->segments, mappings[i].start))
            mappings[i].executable = true;
    }
}

static void add_other_memory(const CoreFile *core, MemoryMap *map)
{
    g_autoptr(GArray) others = g_array_new(false, false, sizeof(Mapping));
    for (unsigned i = 0; i < core->memory->segments->len; i++) {
        const DumpSegment *segment = &g_array_index(core->memory->segments, DumpSegment, i);
        Mapping mapping = {.start = segment->start,
                           .end = segment->end,
                           .readable = segment->readable,
                           .executable = segment->executable,
                           .path = ""};
        HeaderBytes bytes;
        if (segment->start == core->vdso &&
            memory_dump_read(core->memory, core->vdso, &bytes, sizeof bytes) == sizeof bytes) {
            mapping.path = "[vdso]";
            mapping.header = keep_copy(map, &bytes, sizeof bytes);
            mapping.header_address = core->vdso;
        }
        if (!memory_map_find(map, segment->start))
            g_array_append_val(others, mapping);
    }
    g_array_append_vals(map->mappings, others->data, others->len);
    range_index_sort(map->mappings);
}

static void adopt_moved_code(const CoreFile *core, MemoryMap *map)
{
    for (unsigned i = 0; i < map->mappings->len; i++) {
        Mapping *code = &g_array_index(map->mappings, Mapping, i);
        const Mapping *first = memory_map_find_moved_from(map, i);
        HeaderBytes bytes;
        if (first &&
            memory_dump_read(core->memory, first->start, &bytes, sizeof bytes) == sizeof bytes &&
            mapping_adopt_file(code, first, bytes.bytes)) {
            code->header = keep_copy(map, &bytes, sizeof bytes);
            code->header_address = first->start;
        }
    }
}

MemoryMap *core_map_read(CoreFile *core, const FileView *files, const char *program,
                         GPtrArray *unchecked, GError **error)
{
    if (program && !use_given_program(core, files, program, error))
        return NULL;
    if (core->mappings->len == 0) {
        g_set_error(error, TARGET_ERROR, TARGET_ERROR_FAILED,
                    "the core does not say which files the process had\n"
                    "Name the program (%s) with --exe FILE.",
                    core->name);
        return NULL;
    }
    Builder builder = {
        .core = core, .files = files, .map = memory_map_parse(NULL), .unchecked = unchecked};
    for (unsigned i = 0; i < core->mappings->len; i++)
        add_file_mapping(&builder, &g_array_index(core->mappings, CoreMapping, i));
    image_header_clear(&builder.image);
    range_index_sort(builder.map->mappings);
    mark_copies_of_code(core, builder.map);
    add_other_memory(core, builder.map);
    adopt_moved_code(core, builder.map);
    return builder.map;
}
