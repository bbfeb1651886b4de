#include "symbols/mapped_file.h"

#include <inttypes.h>
#include <string.h>

#include "process/image_header.h"

enum {
    MAX_COPY_SIZE = 256 * 1024 * 1024,
};

#define DELETED_SUFFIX " (deleted)"

/* /proc/PID/maps escapes a newline in a path as \012. */
char *mapped_file_path(const Mapping *mapping)
{
    GString *path = g_string_new(mapping->path);
    if (g_str_has_suffix(path->str, DELETED_SUFFIX))
        g_string_truncate(path, path->len - strlen(DELETED_SUFFIX));
    g_string_replace(path, "\\012", "\n", 0);
    return g_string_free(path, false);
}

typedef struct {
    const Process *process;
    const Mapping *mapping;
    ImageHeader image;
    bool found_other_build;
} Search;

/*
 * Takes ownership of `fd`, and returns NULL unless it is the mapped file. The same path may name a
 * different file by now, or in stackshot's own mount namespace.
 */
static ElfFile *open_if_mapped(Search *search, int fd)
{
    g_autoptr(ElfFile) file = elf_file_from_fd(fd);
    if (!file)
        return NULL;
    bool has_same_header = memcmp(file->bytes, search->mapping->header,
                                  MIN(file->size, (size_t)IMAGE_HEADER_SIZE)) == 0;
    bool is_same = search->image.build_id
                       ? g_strcmp0(search->image.build_id, file->build_id) == 0
                       : has_same_header && (search->process->dump ||
                                             file->status.st_ino == search->mapping->inode);
    search->found_other_build |= !is_same;
    return is_same ? g_steal_pointer(&file) : NULL;
}

/* These links open even a deleted file. map_files needs privileges, and exe is only the program. */
static ElfFile *open_through_proc(Search *search)
{
    pid_t tid = process_live_tid(search->process);
    g_autofree char *by_range = g_strdup_printf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid,
                                                search->mapping->start, search->mapping->end);
    g_autofree char *program = g_strdup_printf("/proc/%d/exe", tid);
    ElfFile *file = open_if_mapped(search, open_regular_file(by_range));
    return file ? file : open_if_mapped(search, open_regular_file(program));
}

static ElfFile *copy_vdso(const Process *process, const Mapping *mapping)
{
    size_t size = MIN(mapping->end - mapping->start, (uint64_t)MAX_COPY_SIZE);
    void *bytes = g_malloc(size);
    return elf_file_from_memory(bytes, process_read_memory(process, process_live_tid(process),
                                                           mapping->start, bytes, size));
}

/* Section headers are not loaded, so whatever is at their offset in the copy is something else. */
static void clear_section_headers(uint8_t *bytes)
{
    if (bytes[EI_CLASS] == ELFCLASS64) {
        Elf64_Ehdr *header = (void *)bytes;
        header->e_shoff = header->e_shnum = header->e_shstrndx = 0;
    } else {
        Elf32_Ehdr *header = (void *)bytes;
        header->e_shoff = header->e_shnum = header->e_shstrndx = 0;
    }
}

/* The PT_LOAD segments hold the code, .eh_frame, the build ID and the exported symbols. */
static ElfFile *copy_loaded_segments(const Search *search)
{
    const GElf_Phdr *first = image_header_segment(&search->image, PT_LOAD);
    const GArray *segments = search->image.segments;
    uint64_t size = IMAGE_HEADER_SIZE;
    for (unsigned i = 0; i < segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(segments, GElf_Phdr, i);
        if (segment->p_type == PT_LOAD)
            size = MAX(size, MIN(segment->p_offset, (uint64_t)MAX_COPY_SIZE) +
                                 MIN(segment->p_filesz, (uint64_t)MAX_COPY_SIZE));
    }
    if (!first || size >= MAX_COPY_SIZE)
        return NULL;
    uint64_t bias = search->mapping->header_address - (first->p_vaddr - first->p_offset);
    g_autofree uint8_t *bytes = g_malloc0(size);
    for (unsigned i = 0; i < segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(segments, GElf_Phdr, i);
        if (segment->p_type == PT_LOAD &&
            process_read_memory(search->process, process_live_tid(search->process),
                                bias + segment->p_vaddr, bytes + segment->p_offset,
                                segment->p_filesz) != segment->p_filesz)
            return NULL;
    }
    clear_section_headers(bytes);
    ElfFile *file = elf_file_from_memory(g_steal_pointer(&bytes), size);
    if (file)
        file->dynamic_bias = bias;
    return file;
}

static char *describe_problem(const Search *search, bool has_copy)
{
    const char *effect =
        has_copy ? "only its exported names are known" : "its frames have no names";
    if (!search->process->dump)
        return g_strdup_printf(
            "has been deleted or replaced, or is out of reach, so %s. Root can still "
            "read it: try sudo.",
            effect);
    return g_strdup_printf(
        "is %s, so %s. Give the one that was running%s%s with --exe or --sysroot.",
        search->found_other_build ? "the wrong file: it is another build" : "missing", effect,
        search->image.build_id ? ", build ID " : "",
        search->image.build_id ? search->image.build_id : "");
}

ElfFile *mapped_file_open(const Process *process, const Mapping *mapping, char **problem)
{
    if (!mapping->inode)
        return copy_vdso(process, mapping);
    g_auto(ImageHeader) image = image_header_parse(mapping->header);
    Search search = {process, mapping, image, false};
    g_autofree char *path = mapped_file_path(mapping);
    ElfFile *file = NULL;
    for (Root root = TARGET_ROOT; !file && root <= STACKSHOT_ROOT; root++)
        file = open_if_mapped(&search, file_view_open(process->files, root, path));
    if (!file && !process->dump)
        file = open_through_proc(&search);
    if (file)
        return file;
    file = copy_loaded_segments(&search);
    *problem = describe_problem(&search, file != NULL);
    return file;
}
