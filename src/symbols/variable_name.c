#include "symbols/variable_name.h"

#include <dwarf.h>
#include <inttypes.h>
#include <string.h>

#include "symbols/demangle.h"
#include "symbols/die_name.h"

enum {
    MAX_MEMBER_DEPTH = 32,
    MAX_DIMENSIONS = 8,
    MAX_MEMBER_NAME_LENGTH = 256,
};

typedef struct {
    Dwarf_Die type;
    Dwarf_Word size;
    uint64_t offset; /* of the lock within this part */
} Part;

static bool read_type_of(Dwarf_Die *die, Part *part)
{
    return die_plain_type(die, &part->type) && dwarf_aggregate_size(&part->type, &part->size) == 0;
}

/*
 * Descends into the member that contains the lock. The standard libraries' private members, such as
 * _M_mutex, are left out of the name.
 */
static bool enter_member(Part *part, GString *name)
{
    Dwarf_Die member;
    for (int end = dwarf_child(&part->type, &member); !end;
         end = dwarf_siblingof(&member, &member)) {
        int tag = dwarf_tag(&member);
        Part inner = {.offset = part->offset - die_number(&member, DW_AT_data_member_location)};
        if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) ||
            dwarf_hasattr(&member, DW_AT_declaration) || !read_type_of(&member, &inner) ||
            inner.offset >= inner.size || inner.size < sizeof(uint32_t))
            continue;
        const char *member_name = die_string(&member, DW_AT_name);
        if (member_name && !g_str_has_prefix(member_name, "_M_") &&
            !g_str_has_prefix(member_name, "__"))
            g_string_append_printf(name, ".%.*s", MAX_MEMBER_NAME_LENGTH, member_name);
        *part = inner;
        return true;
    }
    return false;
}

static bool enter_element(Part *part, GString *name)
{
    Dwarf_Die array = part->type, dimension;
    uint64_t stride = part->size;
    if (!read_type_of(&array, part) || dwarf_child(&array, &dimension) != 0)
        return false;
    for (int i = 0; i < MAX_DIMENSIONS; i++) {
        uint64_t count = die_number(&dimension, DW_AT_count);
        stride /= MAX(count ? count : die_number(&dimension, DW_AT_upper_bound) + 1, 1U);
        if (stride == 0)
            return false;
        g_string_append_printf(name, "[%" PRIu64 "]", part->offset / stride);
        part->offset %= stride;
        if (dwarf_siblingof(&dimension, &dimension) != 0)
            break;
    }
    return true;
}

static bool is_rust_lock(Dwarf_Die *type)
{
    const char *name = die_string(type, DW_AT_name);
    return name && (g_str_has_prefix(name, "Mutex<") || g_str_has_prefix(name, "RwLock<") ||
                    g_str_equal(name, "Condvar"));
}

static bool is_musl_semaphore(Dwarf_Die *type)
{
    Dwarf_Die member;
    return dwarf_child(type, &member) == 0 &&
           g_strcmp0(die_string(&member, DW_AT_name), "__val") == 0;
}

/* Appends members and indexes. It stops at a union, which libc's other lock types are or hold. */
static void append_path(GString *name, Part part)
{
    bool can_descend = part.offset < part.size;
    for (int depth = 0; can_descend && depth < MAX_MEMBER_DEPTH && !is_rust_lock(&part.type);
         depth++) {
        int tag = dwarf_tag(&part.type);
        if (tag == DW_TAG_array_type)
            can_descend = enter_element(&part, name);
        else
            can_descend = (tag == DW_TAG_structure_type || tag == DW_TAG_class_type) &&
                          !is_musl_semaphore(&part.type) && enter_member(&part, name);
    }
}

char *variable_name(Module *module, uint64_t address, uint64_t whole_size)
{
    const Symbol *symbol =
        module_has_changed(module) ? NULL : symbol_table_find(module_variables(module), address);
    if (!symbol)
        return NULL;
    g_autofree char *symbol_name = readable_name(symbol->name);
    char *number =
        strrchr(symbol_name, '.'); /* gcc names a function's static variable as in "lock.0" */
    if (number && g_ascii_isdigit(number[1]))
        *number = '\0';
    GString *name = g_string_new(symbol_name);

    Part part = {.offset = address - symbol->range.start};
    Dwarf_Die variable;
    DebugInfo *info = module_debug_info(module);
    if (info && debug_info_find_variable(info, symbol->range.start, &variable) &&
        read_type_of(&variable, &part))
        append_path(name, part);
    else if (part.offset && symbol->range.end - symbol->range.start != whole_size)
        g_string_append_printf(name, "+0x%" PRIx64, part.offset);
    return g_string_free(name, false);
}
