#include "runtimes/runtime.h"

#include <string.h>

enum {
    LONGEST_STRING = 512,
};

static void managed_code_free(void *data)
{
    ManagedCode *code = data;
    g_clear_pointer(&code->lines, g_array_unref);
    g_clear_pointer(&code->bytes, g_bytes_unref);
    g_clear_pointer(&code->layouts, g_hash_table_unref);
    file_view_unref(code->files);
    g_free(code);
}

GPtrArray *managed_code_list_new(void)
{
    return g_ptr_array_new_with_free_func(managed_code_free);
}

ManagedCode *managed_code_new(const RuntimeHost *host, uint64_t start, uint64_t size,
                              const char *name, const char *module)
{
    ManagedCode *code = g_new(ManagedCode, 1);
    *code = (ManagedCode){
        .range = {start, start + MIN(size, UINT64_MAX - start)},
        .name = profile_string(host->profile, name),
        .module = profile_string(host->profile, module),
        .files = file_view_ref(host->process->files),
    };
    g_ptr_array_add(host->code_list, code);
    return code;
}

Placement runtime_find_module(const RuntimeHost *host, const char *glob)
{
    const GArray *mappings = host->process->map->mappings;
    for (unsigned i = 0; i < mappings->len; i++) {
        const Mapping *mapping = &g_array_index(mappings, Mapping, i);
        const char *slash = mapping->header ? strrchr(mapping->path, '/') : NULL;
        if (slash && g_pattern_match_simple(glob, slash + 1))
            return address_space_place(host->space, mapping->start);
    }
    return (Placement){0};
}

uint64_t runtime_read(const RuntimeHost *host, uint64_t address, size_t size)
{
    uint64_t value = 0;
    return process_read_memory(host->process, process_live_tid(host->process), address, &value,
                               size) == size
               ? value
               : 0;
}

char *runtime_read_string(const RuntimeHost *host, uint64_t address)
{
    char text[LONGEST_STRING];
    size_t size = process_read_memory(host->process, process_live_tid(host->process), address, text,
                                      sizeof text);
    return size ? g_strndup(text, strnlen(text, size)) : NULL;
}
