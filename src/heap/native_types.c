#include "heap/native_types.h"

#include <inttypes.h>

#include "symbols/demangle.h"

/* Offsets from the target of an object's vtable pointer, and in type_info (Itanium C++ ABI). */
enum {
    VTABLE_OFFSET_TO_TOP = -16,
    VTABLE_TYPE_INFO = -8,
    TYPE_INFO_NAME = 8,
};

#define MAX_MAPPINGS_OF_MODULE 8
#define MAX_VTABLE_MAPPING_SIZE (UINT64_C(1) << 30)

static bool may_hold_vtables(const Mapping *mapping)
{
    return mapping && mapping->inode && mapping->readable && !mapping->shared;
}

static bool is_of_module(const GArray *mappings, const Mapping *mapping)
{
    const Mapping *first = (const Mapping *)mappings->data;
    for (const Mapping *other = mapping - MIN(mapping - first, MAX_MAPPINGS_OF_MODULE);
         other < first + mappings->len && other - mapping < MAX_MAPPINGS_OF_MODULE; other++)
        if (other->header && other->inode == mapping->inode)
            return true;
    return false;
}

NativeTypes *native_types_new(const RuntimeHost *host)
{
    NativeTypes *types = g_new0(NativeTypes, 1);
    types->host = host;
    const GArray *mappings = host->process->map->mappings;
    for (unsigned i = 0; i < mappings->len; i++) {
        const Mapping *mapping = &g_array_index(mappings, Mapping, i);
        bool is_wanted = may_hold_vtables(mapping) &&
                         (!mapping->executable || mapping->offset == 0) &&
                         is_of_module(mappings, mapping);
        uint64_t end = is_wanted ? MIN(mapping->end, mapping->start + MAX_VTABLE_MAPPING_SIZE) : 0;
        for (uint64_t at = mapping->start; at < end; at += 1 << NATIVE_PAGE_BITS)
            types->near_vtables[cache_slot(at >> NATIVE_PAGE_BITS, NATIVE_FILTER_BITS)] = true;
    }
    return types;
}

uint64_t native_types_check(const NativeTypes *types, Reader *reader, uint64_t word)
{
    const MemoryMap *map = types->host->process->map;
    if (word % sizeof word || !may_hold_vtables(memory_map_find(map, word)) ||
        reader_word(reader, word + VTABLE_OFFSET_TO_TOP) != 0)
        return 0;
    const Mapping *code = memory_map_find(map, reader_word(reader, word));
    return code && code->executable ? word : 0;
}

static char *class_in(const char *symbol, const char *prefix)
{
    g_autofree char *name = readable_name(symbol);
    return g_str_has_prefix(name, prefix) ? g_strdup(name + strlen(prefix)) : NULL;
}

/* RTTI needs no symbols. GCC puts a '*' before the name of a class that has internal linkage. */
static char *name_from_type_info(const RuntimeHost *host, uint64_t vtable)
{
    uint64_t info = runtime_read(host, vtable + VTABLE_TYPE_INFO, sizeof info);
    g_autofree char *name =
        runtime_read_string(host, runtime_read(host, info + TYPE_INFO_NAME, sizeof info));
    if (!name || strlen(name) < 2)
        return NULL;
    g_autofree char *symbol = g_strconcat("_ZTS", name + (name[0] == '*'), NULL);
    return class_in(symbol, "typeinfo name for ");
}

static char *name_from_symbol(const RuntimeHost *host, uint64_t vtable)
{
    Placement placement = address_space_place_data(host->space, vtable);
    const Symbol *symbol = placement.module ? symbol_table_find(module_variables(placement.module),
                                                                vtable - placement.bias)
                                            : NULL;
    return symbol ? class_in(symbol->name, "vtable for ") : NULL;
}

static char *size_class_name(uint64_t size_class)
{
    uint64_t exact_count = NATIVE_MAX_EXACT_SIZE / NATIVE_SIZE_STEP;
    if (size_class <= exact_count)
        return g_strdup_printf("(%" PRIu64 "-byte chunks)", size_class * NATIVE_SIZE_STEP);
    uint64_t exponent = size_class - exact_count - 1;
    unsigned lower_bound = 1U << exponent % 10;
    return g_strdup_printf("(chunks of %u to %u %ciB)", lower_bound, 2 * lower_bound,
                           " KMGTPE"[exponent / 10]);
}

char *native_type_name(const NativeTypes *types, uint64_t type)
{
    uint64_t vtable = type >> NATIVE_SIZE_CLASS_BITS;
    char *name = vtable ? name_from_type_info(types->host, vtable) : NULL;
    if (vtable && !name)
        name = name_from_symbol(types->host, vtable);
    return name ? name : size_class_name(type % (1 << NATIVE_SIZE_CLASS_BITS));
}
