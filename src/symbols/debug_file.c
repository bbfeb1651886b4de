#include "symbols/debug_file.h"

#include <elfutils/libdwelf.h>
#include <string.h>
#include <zlib.h>

#define DEBUG_DIRECTORY "/usr/lib/debug"

static GPtrArray *list_candidates(const ElfFile *binary, const char *path, const char *link)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    if (binary->build_id)
        g_ptr_array_add(paths, g_strdup_printf(DEBUG_DIRECTORY "/.build-id/%.2s/%s.debug",
                                               binary->build_id, binary->build_id + 2));
    if (link && !strchr(link, '/')) {
        g_autofree char *directory = g_path_get_dirname(path);
        g_ptr_array_add(paths, g_build_filename(directory, link, NULL));
        g_ptr_array_add(paths, g_build_filename(directory, ".debug", link, NULL));
        g_ptr_array_add(paths, g_build_filename(DEBUG_DIRECTORY, directory, link, NULL));
    }
    return paths;
}

static bool belongs_to(const ElfFile *candidate, const ElfFile *binary, GElf_Word link_checksum)
{
    if (!elf_file_has_dwarf(candidate, "info") && !elf_file_section(candidate, ".symtab", NULL))
        return false;
    if (binary->build_id)
        return g_strcmp0(candidate->build_id, binary->build_id) == 0;
    return crc32_z(0, candidate->bytes, candidate->size) == link_checksum;
}

ElfFile *debug_file_find(const ElfFile *binary, const char *path, const FileView *files)
{
    GElf_Word checksum = 0;
    const char *link = dwelf_elf_gnu_debuglink(binary->elf, &checksum);
    g_autoptr(GPtrArray) paths = list_candidates(binary, path, link);
    for (unsigned i = 0; i < paths->len; i++) {
        for (Root root = TARGET_ROOT; root <= OWN_ROOT; root++) {
            g_autoptr(ElfFile) file =
                elf_file_from_fd(file_view_open(files, root, paths->pdata[i]));
            if (file && belongs_to(file, binary, checksum))
                return g_steal_pointer(&file);
        }
    }
    return NULL;
}
