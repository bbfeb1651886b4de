/* Reading a MonoLayout from DWARF, for a build of Mono that the default offsets do not fit. */
#include <dwarf.h>
#include <stddef.h>

#include "runtimes/mono/mono.h"
#include "symbols/die_name.h"

#define MEMBER(structure, member, field)                                                           \
    {                                                                                              \
        structure, member, offsetof(MonoLayout, field)                                             \
    }

static const struct {
    const char *structure, *member;
    size_t field;
} members[] = {
    MEMBER("_MonoDomain", "jit_info_table", domain_table),
    MEMBER("_MonoJitInfo", "code_start", info_code),
    MEMBER("_MonoJitInfo", "code_size", info_size),
    MEMBER("_MonoClass", "rank", class_rank),
    MEMBER("_MonoClass", "instance_size", class_instance_size),
    MEMBER("_MonoClass", "nested_in", class_nested_in),
    MEMBER("_MonoClass", "image", class_image),
    MEMBER("_MonoClass", "name", class_name),
    MEMBER("_MonoClass", "name_space", class_namespace),
    MEMBER("_MonoClass", "sizes", class_sizes),
    MEMBER("_MonoClass", "_byval_arg", class_type),
    MEMBER("_MonoClassGenericInst", "generic_class", class_generic),
    MEMBER("_MonoImage", "name", image_name),
    MEMBER("_MonoThreadsSync", "entry_cond", monitor_condition),
};

static bool find_offset(Dwarf_Die *structure, const char *member, unsigned *offset)
{
    Dwarf_Die child;
    for (int end = dwarf_child(structure, &child); !end; end = dwarf_siblingof(&child, &child)) {
        if (g_strcmp0(die_string(&child, DW_AT_name), member) == 0) {
            *offset = (unsigned)die_number(&child, DW_AT_data_member_location);
            return true;
        }
    }
    return false;
}

bool mono_layout_from_dwarf(Module *module, MonoLayout *layout)
{
    DebugInfo *info = module_debug_info(module);
    for (size_t i = 0; i < G_N_ELEMENTS(members); i++) {
        Dwarf_Die structure;
        if (!info || !debug_info_find_structure(info, members[i].structure, &structure) ||
            !find_offset(&structure, members[i].member,
                         G_STRUCT_MEMBER_P(layout, members[i].field)))
            return false;
    }
    layout->info_flags = layout->info_size + sizeof(int32_t);
    return true;
}
