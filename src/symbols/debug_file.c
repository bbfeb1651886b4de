#include "symbols/debug_file.h"

#include <elfutils/libdwelf.h>
#include <string.h>
#include <zlib.h>

#define DEBUG_DIRECTORY "/usr/lib/debug"

typedef struct {
    const char *build_id; /* if NULL, the CRC from .gnu_debuglink is compared instead */
    const char *name;     /* may be NULL */
    GElf_Word checksum;
} DebugLink;

static void add_in_tree(GPtrArray *paths, const char *tree, const DebugLink *wanted,
                        const char *directory)
{
    if (wanted->build_id)
        g_ptr_array_add(paths, g_strdup_printf("%s/.build-id/%.2s/%s.debug", tree, wanted->build_id,
                                               wanted->build_id + 2));
    if (wanted->name)
        g_ptr_array_add(paths, g_build_filename(tree, directory, wanted->name, NULL));
}

/* A --debug-dir may be laid out like /usr/lib/debug, or be flat, or hold unstripped programs. */
static GPtrArray *list_in_user_directories(const DebugSearch *search, const DebugLink *wanted)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    const GPtrArray *trees = search->options->debug_directories;
    g_autofree char *directory = g_path_get_dirname(search->path);
    g_autofree char *base_name = g_path_get_basename(search->path);
    g_autofree char *linked_name = wanted->name ? g_path_get_basename(wanted->name) : NULL;
    for (unsigned i = 0; trees && i < trees->len; i++) {
        const char *tree = trees->pdata[i];
        add_in_tree(paths, tree, wanted, directory);
        if (linked_name)
            g_ptr_array_add(paths, g_build_filename(tree, linked_name, NULL));
        g_ptr_array_add(paths, g_strdup_printf("%s/%s.debug", tree, base_name));
        g_ptr_array_add(paths, g_build_filename(tree, base_name, NULL));
    }
    return paths;
}

static GPtrArray *list_in_standard_places(const DebugSearch *search, const DebugLink *wanted)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *directory = g_path_get_dirname(search->path);
    add_in_tree(paths, DEBUG_DIRECTORY, wanted, file_view_inner_path(search->files, directory));
    if (wanted->name && g_path_is_absolute(wanted->name)) {
        g_ptr_array_add(paths, g_strdup(wanted->name));
    } else if (wanted->name) {
        g_ptr_array_add(paths, g_build_filename(directory, wanted->name, NULL));
        g_ptr_array_add(paths, g_build_filename(directory, ".debug", wanted->name, NULL));
    }
    return paths;
}

static ElfFile *open_if_matches(DebugSearch *search, const DebugLink *wanted, Root root,
                                const char *path)
{
    g_autoptr(ElfFile) file = elf_file_from_fd(file_view_open(search->files, root, path));
    if (!file || !(elf_file_has_dwarf(file, "info") || elf_file_has_dwarf(file, "str") ||
                   elf_file_section(file, ".symtab", NULL)))
        return NULL;
    if (wanted->build_id ? g_strcmp0(file->build_id, wanted->build_id) == 0
                         : crc32_z(0, file->bytes, file->size) == wanted->checksum)
        return g_steal_pointer(&file);
    if (!search->rejected)
        search->rejected = g_strdup(path);
    return NULL;
}

static ElfFile *find_matching_file(DebugSearch *search, const DebugLink *wanted)
{
    ElfFile *file = NULL;
    g_autoptr(GPtrArray) user_paths = list_in_user_directories(search, wanted);
    for (unsigned i = 0; !file && i < user_paths->len; i++)
        file = open_if_matches(search, wanted, STACKSHOT_ROOT, user_paths->pdata[i]);
    g_autoptr(GPtrArray) standard_paths = list_in_standard_places(search, wanted);
    for (unsigned i = 0; !file && i < standard_paths->len; i++)
        for (Root root = TARGET_ROOT; !file && root <= STACKSHOT_ROOT; root++)
            file = open_if_matches(search, wanted, root, standard_paths->pdata[i]);
    return file;
}

ElfFile *debug_file_find(DebugSearch *search, const ElfFile *binary)
{
    DebugLink wanted = {.build_id = binary->build_id};
    const char *link = dwelf_elf_gnu_debuglink(binary->elf, &wanted.checksum);
    wanted.name = link && !strchr(link, '/') ? link : NULL;
    return wanted.build_id || wanted.name ? find_matching_file(search, &wanted) : NULL;
}

ElfFile *debug_file_find_shared(DebugSearch *search, const char *name, const char *build_id)
{
    return find_matching_file(search, &(DebugLink){build_id, name, 0});
}
