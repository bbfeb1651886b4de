#include "runtimes/runtime.h"

#include <string.h>

enum {
    MAX_STRING_LENGTH = 512,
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

CodeLine managed_code_line(const ManagedCode *code, uint64_t address)
{
    unsigned after = code->lines ? range_index_after(code->lines, address) : 0;
    return after ? g_array_index(code->lines, CodeLine, after - 1) : (CodeLine){0};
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

static const ManagedCode *intern(const RuntimeHost *host, char *key, ManagedCode function)
{
    ManagedCode *code = g_hash_table_lookup(host->interpreted, key);
    if (code) {
        g_free(key);
        return code;
    }
    code = managed_code_new(host, 0, 0, function.name, function.module);
    code->file = profile_string(host->profile, function.file);
    code->directory = profile_string(host->profile, function.directory);
    code->first_line = function.first_line;
    code->inlined_into = function.inlined_into;
    code->call_line = function.call_line;
    code->runtime = function.runtime;
    code->loaded_after = function.loaded_after;
    g_hash_table_insert(host->interpreted, key, code);
    return code;
}

const ManagedCode *source_code(const RuntimeHost *host, ManagedCode function)
{
    const char *file = function.file ? function.file : "";
    if (!file[0] || g_path_is_absolute(file) || file[0] == '<')
        function.directory = NULL;
    g_autofree char *view = file_view_key(host->process->files);
    return intern(host,
                  g_strdup_printf("%u\n%s\n%s\n%s\n%s", function.first_line, view,
                                  function.directory ? function.directory : "", file,
                                  function.name),
                  function);
}

const ManagedCode *inlined_code(const RuntimeHost *host, const ManagedCode *function,
                                const ManagedCode *caller, unsigned line)
{
    ManagedCode inlined = *function;
    inlined.inlined_into = caller;
    inlined.call_line = line;
    return intern(host,
                  g_strdup_printf("%p %p %u", (const void *)function, (const void *)caller, line),
                  inlined);
}

const ManagedCode *label_code(const RuntimeHost *host, RuntimeKind runtime, const char *name)
{
    return intern(host, g_strdup_printf("%d %s", runtime, name),
                  (ManagedCode){.name = name, .module = JIT_GLUE, .runtime = runtime});
}

char *runtime_working_directory(const RuntimeHost *host)
{
    return host->process->dump ? NULL : procfs_read_link("/proc/%d/cwd", host->process->pid);
}

time_t runtime_start_time(const RuntimeHost *host)
{
    const Process *process = host->process;
    const Task *main = process->tasks->len > 0 ? process->tasks->pdata[0] : NULL;
    return main && !process->dump ? time(NULL) - procfs_age_ns(&main->stat) / NS_PER_SECOND : 0;
}

bool mapping_is_program(const Mapping *mapping)
{
    const char *name = mapping->header ? strrchr(mapping->path, '/') : NULL;
    return name && !g_str_has_suffix(name, ".so") && !strstr(name, ".so.") &&
           !strstr(name, ".so ") && !g_str_has_suffix(name, ".node");
}

const Mapping *runtime_program_mapping(const RuntimeHost *host)
{
    const GArray *mappings = host->process->map->mappings;
    for (unsigned i = 0; i < mappings->len; i++)
        if (mapping_is_program(&g_array_index(mappings, Mapping, i)))
            return &g_array_index(mappings, Mapping, i);
    return NULL;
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

Bytes runtime_read_bytes(const RuntimeHost *host, uint64_t address, void *buffer, size_t size)
{
    const Process *process = host->process;
    size_t got = process_read_memory(process, process_live_tid(process), address, buffer, size);
    return (Bytes){buffer, got, address};
}

uint64_t runtime_read(const RuntimeHost *host, uint64_t address, size_t size)
{
    uint64_t value = 0;
    return runtime_read_bytes(host, address, &value, size).size == size ? value : 0;
}

char *runtime_read_string(const RuntimeHost *host, uint64_t address)
{
    char text[MAX_STRING_LENGTH];
    size_t size = runtime_read_bytes(host, address, text, sizeof text).size;
    return size ? g_strndup(text, strnlen(text, size)) : NULL;
}

/* g_convert would load a module of glibc's, which a static build may not find. */
char *runtime_decode_text(Bytes text, size_t width)
{
    size_t length = text.size / width;
    g_autofree gunichar2 *units = g_new0(gunichar2, length + 1);
    for (size_t i = 0; i < length; i++)
        units[i] = (gunichar2)bytes_uint(text, i * width, width);
    return g_utf16_to_utf8(units, (glong)length, &(glong){0}, NULL, NULL);
}
