#include "heap/allocator.h"

uint64_t allocator_function(Placement allocator, const char *name)
{
    const GArray *symbols = symbol_table_list(module_functions(allocator.module));
    for (unsigned i = 0; i < symbols->len; i++) {
        const Symbol *symbol = &g_array_index(symbols, Symbol, i);
        if (!symbol->is_local && g_str_equal(symbol->name, name))
            return allocator.bias + symbol->range.start;
    }
    return 0;
}

Placement allocator_find(AddressSpace *space)
{
    g_autoptr(GArray) modules = address_space_list_modules(space);
    Placement c_library = {0};
    for (unsigned i = 0; i < modules->len; i++) {
        Placement placement = g_array_index(modules, Placement, i);
        const char *name = module_name(placement.module);
        /* Older dynamic loaders have a minimal malloc for start-up. musl's loader is its libc. */
        bool is_loader = g_str_has_prefix(name, "ld-") && !g_str_has_prefix(name, "ld-musl");
        if (is_loader || (!allocator_function(placement, "malloc") &&
                          !allocator_function(placement, "je_malloc")))
            continue;
        if (!g_str_has_prefix(name, "libc.") && !g_str_has_prefix(name, "libc-"))
            return placement;
        c_library = placement;
    }
    return c_library;
}
