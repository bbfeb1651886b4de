#include "symbols/mapped_file.h"

#include <inttypes.h>
#include <string.h>

#include "target/image_header.h"

enum {
    LARGEST_COPY = 256 * 1024 * 1024,
};

#define DELETED_MARK " (deleted)"

/* /proc/PID/maps spells a newline out. */
char *mapped_file_path(const Mapping *mapping)
{
    GString *path = g_string_new(mapping->path);
    if (g_str_has_suffix(path->str, DELETED_MARK))
        g_string_truncate(path, path->len - strlen(DELETED_MARK));
    g_string_replace(path, "\\012", "\n", 0);
    return g_string_free(path, false);
}

typedef struct {
    const Process *process;
    const Mapping *mapping;
    ImageHeader image;
    bool saw_another;
} Search;

/* Takes over `fd`. Another file may have the same path by now, or in our own file system. */
static ElfFile *open_if_mapped(Search *search, int fd)
{
    g_autoptr(ElfFile) file = elf_file_from_fd(fd);
    if (!file)
        return NULL;
    bool starts_alike = memcmp(file->bytes, search->mapping->header,
                               MIN(file->size, (size_t)IMAGE_HEADER_SIZE)) == 0;
    bool is_same = search->image.build_id
                       ? g_strcmp0(search->image.build_id, file->build_id) == 0
                       : starts_alike && (search->process->core ||
                                          file->status.st_ino == search->mapping->inode);
    search->saw_another |= !is_same;
    return is_same ? g_steal_pointer(&file) : NULL;
}

/* These reach a deleted file: the first needs privileges, and the second is only one file. */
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
    size_t size = MIN(mapping->end - mapping->start, (uint64_t)LARGEST_COPY);
    void *bytes = g_malloc(size);
    return elf_file_from_memory(bytes, process_read_memory(process, process_live_tid(process),
                                                           mapping->start, bytes, size));
}

/* Section headers are not loaded, so whatever is at their offset in the copy is something else. */
static void forget_sections(uint8_t *bytes)
{
    if (bytes[EI_CLASS] == ELFCLASS64) {
        Elf64_Ehdr *header = (void *)bytes;
        header->e_shoff = header->e_shnum = header->e_shstrndx = 0;
    } else {
        Elf32_Ehdr *header = (void *)bytes;
        header->e_shoff = header->e_shnum = header->e_shstrndx = 0;
    }
}

/* What was loaded has the code, the unwind tables, the build ID and the exported names. */
static ElfFile *copy_loaded_parts(const Search *search)
{
    const GElf_Phdr *first = image_header_segment(&search->image, PT_LOAD);
    const GArray *segments = search->image.segments;
    uint64_t size = IMAGE_HEADER_SIZE;
    for (unsigned i = 0; i < segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(segments, GElf_Phdr, i);
        if (segment->p_type == PT_LOAD)
            size = MAX(size, MIN(segment->p_offset, (uint64_t)LARGEST_COPY) +
                                 MIN(segment->p_filesz, (uint64_t)LARGEST_COPY));
    }
    if (!first || size >= LARGEST_COPY)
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
    forget_sections(bytes);
    ElfFile *file = elf_file_from_memory(g_steal_pointer(&bytes), size);
    if (file)
        file->dynamic_bias = bias;
    return file;
}

static char *explain(const Search *search, bool has_copy)
{
    const char *effect =
        has_copy ? "only its exported names are known" : "its frames have no names";
    if (!search->process->core)
        return g_strdup_printf(
            "has been deleted or replaced, or is out of reach, so %s. Root can still "
            "read it: try sudo.",
            effect);
    return g_strdup_printf(
        "is %s, so %s. Give the one that was running%s%s with --exe or --sysroot.",
        search->saw_another ? "the wrong file: it is another build" : "missing", effect,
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
    for (Root root = TARGET_ROOT; !file && root <= OWN_ROOT; root++)
        file = open_if_mapped(&search, file_view_open(process->files, root, path));
    if (!file && !process->core)
        file = open_through_proc(&search);
    if (file)
        return file;
    file = copy_loaded_parts(&search);
    *problem = explain(&search, file != NULL);
    return file;
}
