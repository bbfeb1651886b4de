#include "symbols/split_unit.h"

#include <dwarf.h>
#include <glib.h>
#include <sys/stat.h>

static const char *own_string(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr(die, name, &attribute));
}

static bool is_special(const char *directory, const char *name)
{
    g_autofree char *path =
        g_build_filename(g_path_is_absolute(name) ? "/" : directory, name, NULL);
    struct stat info;
    return stat(path, &info) == 0 && !S_ISREG(info.st_mode);
}

/* libdw opens the file itself and cannot be handed one, so its two places are checked first. */
bool split_unit_find(Dwarf_Die *skeleton, const char *directory, Dwarf_Die *split,
                     const char **missing)
{
    const char *name = own_string(skeleton, DW_AT_dwo_name);
    name = name ? name : own_string(skeleton, DW_AT_GNU_dwo_name);
    const char *built_in = own_string(skeleton, DW_AT_comp_dir);
    built_in = built_in ? built_in : "";
    g_autofree char *second =
        g_build_filename(g_path_is_absolute(built_in) ? "/" : directory, built_in, NULL);
    *missing = name ? name : "?";
    return name && !is_special(directory, name) && !is_special(second, name) &&
           dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, split, NULL, NULL, NULL) == 0 &&
           split->addr;
}
