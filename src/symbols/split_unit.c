#include "symbols/split_unit.h"

#include <dwarf.h>
#include <glib.h>
#include <sys/stat.h>

static const char *own_string(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr(die, name, &attribute));
}

static bool is_special_file(const char *directory, const char *name)
{
    g_autofree char *path =
        g_build_filename(g_path_is_absolute(name) ? "/" : directory, name, NULL);
    struct stat info;
    return stat(path, &info) == 0 && !S_ISREG(info.st_mode);
}

/*
 * libdw opens the .dwo file itself and cannot be given a descriptor. Opening a FIFO or a device is
 * unsafe, so both paths that libdw will try are checked first.
 */
bool split_unit_find(Dwarf_Die *skeleton, const char *directory, Dwarf_Die *split,
                     const char **missing)
{
    const char *name = own_string(skeleton, DW_AT_dwo_name);
    name = name ? name : own_string(skeleton, DW_AT_GNU_dwo_name);
    const char *comp_dir = own_string(skeleton, DW_AT_comp_dir);
    comp_dir = comp_dir ? comp_dir : "";
    g_autofree char *build_directory =
        g_build_filename(g_path_is_absolute(comp_dir) ? "/" : directory, comp_dir, NULL);
    *missing = name ? name : "?";
    return name && !is_special_file(directory, name) && !is_special_file(build_directory, name) &&
           dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, split, NULL, NULL, NULL) == 0 &&
           split->addr;
}
