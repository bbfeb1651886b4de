#include "symbols/module.h"

#include <string.h>

#include "profile/paths.h"
#include "symbols/demangle.h"
#include "symbols/dpkg.h"
#include "symbols/dwarf_file.h"
#include "symbols/plt.h"

enum {
    MAX_LOADING_THREADS = 4,
};

struct Module {
    char *path;
    ElfFile *file;
    FileView *files;
    Dwarf_CFI *eh_frame;
    GHashTable *descriptions;

    bool is_go, is_stripped_go;
    char *problem;
    bool lacked_name, searched_for_package;
    char *package;

    DebugSearch search;
    bool searched_for_debug_file, opened_dwarf, opened_frames;
    ElfFile *debug_file, *shared_file;
    DwarfFile dwarf, frames;
    SymbolTable *symbols, *variables;
    DebugInfo *debug_info;
};

Module *module_new(const char *path, ElfFile *file, FileView *files, const SymbolOptions *options)
{
    Module *module = g_new0(Module, 1);
    module->path = g_strdup(path);
    module->file = file;
    module->files = file_view_ref(files);
    module->search = (DebugSearch){module->files, options, module->path, NULL};
    module->is_go = file && elf_file_section(file, ".go.buildinfo", NULL);
    module->is_stripped_go = module->is_go && !elf_file_section(file, ".symtab", NULL);
    module->eh_frame = file ? dwarf_getcfi_elf(file->elf) : NULL;
    module->descriptions = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    return module;
}

Module *module_copy(const Module *module)
{
    return module_new(module->path, module->file ? elf_file_reopen(module->file) : NULL,
                      module->files, module->search.options);
}

void module_free(Module *module)
{
    g_hash_table_unref(module->descriptions);
    g_clear_pointer(&module->debug_info, debug_info_free);
    g_clear_pointer(&module->symbols, symbol_table_free);
    g_clear_pointer(&module->variables, symbol_table_free);
    g_clear_pointer(&module->eh_frame, dwarf_cfi_end);
    dwarf_file_clear(&module->dwarf);
    dwarf_file_clear(&module->frames);
    g_clear_pointer(&module->shared_file, elf_file_free);
    g_clear_pointer(&module->debug_file, elf_file_free);
    g_clear_pointer(&module->file, elf_file_free);
    file_view_unref(module->files);
    g_free(module->search.rejected);
    g_free(module->problem);
    g_free(module->package);
    g_free(module->path);
    g_free(module);
}

const char *module_path(const Module *module)
{
    return module->path;
}

const char *module_name(const Module *module)
{
    const char *slash = strrchr(module->path, '/');
    return slash ? slash + 1 : module->path;
}

const ElfFile *module_file(const Module *module)
{
    return module->file;
}

const FileView *module_file_view(const Module *module)
{
    return module->files;
}

bool module_is_shared_glibc(const Module *module)
{
    const char *name = module_name(module);
    return g_str_equal(name, "libc.so.6") || g_str_has_prefix(name, "libc-2.");
}

bool module_is_go(const Module *module)
{
    return module->is_go;
}

bool module_is_stripped_go(const Module *module)
{
    return module->is_stripped_go;
}

/* The separate debug file if there is one, or else the module's own file. */
static const ElfFile *best_file(Module *module)
{
    /* A copy in a --debug-dir may be readable where the module's own DWARF is not. */
    bool should_search =
        !module->searched_for_debug_file && module->file &&
        (!elf_file_has_dwarf(module->file, "info") || module->search.options->debug_directories);
    if (should_search)
        module->debug_file = debug_file_find(&module->search, module->file);
    if (should_search && module->debug_file && !elf_file_has_dwarf(module->debug_file, "info") &&
        elf_file_has_dwarf(module->file, "info"))
        g_clear_pointer(&module->debug_file, elf_file_free);
    module->searched_for_debug_file = true;
    return module->debug_file ? module->debug_file : module->file;
}

void module_set_problem(Module *module, char *problem)
{
    g_free(module->problem);
    module->problem = problem;
}

/* Only a module that left a function nameless is worth the search. */
static char *describe_package(Module *module)
{
    if (!module->lacked_name || module->debug_info || module_is_shared_glibc(module) ||
        g_str_has_prefix(module_name(module), "python3") || !path_is_packaged(module->path))
        return NULL;
    if (!module->searched_for_package)
        module->package = dpkg_package_of(module->files, module->path);
    module->searched_for_package = true;
    return module->package ? g_strconcat(&PACKAGE_NOTE[1], module->package, NULL) : NULL;
}

char *module_problem(Module *module)
{
    const char *split = module->debug_info ? debug_info_missing_split(module->debug_info) : NULL;
    if (module_has_changed(module))
        return g_strdup("was written over during sampling, so its frames have no names.");
    if (module->dwarf.problem || (module->problem && !module->debug_info))
        return g_strdup(module->dwarf.problem ? module->dwarf.problem : module->problem);
    if (split)
        return g_strdup_printf(
            "keeps part of its debug information in %s, which is missing or of another build, "
            "so inlined calls are missing and a line may be one of theirs. Put the .dwo files "
            "beside it: elfutils reads a .dwp only from 0.191.",
            split);
    if (module->search.rejected && !module->debug_info)
        return g_strdup_printf(
            "has no lines, since %s belongs to another build. Get the debug file of this "
            "very build, and give its directory with --debug-dir.",
            module->search.rejected);
    return describe_package(module);
}

char *module_wanted_debug_id(Module *module)
{
    const ElfFile *file = best_file(module);
    if (!file || module->path[0] != '/' || module_has_changed(module))
        return NULL;
    if (!elf_file_has_dwarf(file, "info"))
        return g_strdup(module->file->build_id);
    g_autofree char *id =
        module->opened_dwarf || module->shared_file ? NULL : dwarf_file_shared_id(file);
    if (id)
        module->shared_file = dwarf_file_find_shared(file, &module->search);
    return module->shared_file ? NULL : g_steal_pointer(&id);
}

void module_take_debug_file(Module *module, ElfFile *file)
{
    if (elf_file_has_dwarf(best_file(module), "info")) {
        module->shared_file = file;
        return;
    }
    g_clear_pointer(&module->symbols, symbol_table_free);
    g_clear_pointer(&module->variables, symbol_table_free);
    g_clear_pointer(&module->debug_file, elf_file_free);
    g_hash_table_remove_all(module->descriptions);
    module->debug_file = file;
    module->opened_dwarf = false;
}

bool module_has_changed(const Module *module)
{
    return (module->file && elf_file_has_changed(module->file)) ||
           (module->debug_file && elf_file_has_changed(module->debug_file));
}

static Dwarf_CFI *open_debug_frame(Module *module)
{
    if (!module->opened_frames && module->file)
        module->frames = dwarf_file_open_frames(
            elf_file_has_dwarf(module->file, "frame") ? module->file : best_file(module));
    module->opened_frames = true;
    return module->frames.dwarf ? dwarf_getcfi(module->frames.dwarf) : NULL;
}

Dwarf_Frame *module_frame_at(Module *module, uint64_t address)
{
    Dwarf_Frame *frame;
    if (module->eh_frame && dwarf_cfi_addrframe(module->eh_frame, address, &frame) == 0)
        return frame;
    Dwarf_CFI *debug_frame = open_debug_frame(module);
    return debug_frame && dwarf_cfi_addrframe(debug_frame, address, &frame) == 0 ? frame : NULL;
}

static const SymbolTable *load_table(Module *module, SymbolTable **table, SymbolKind kind)
{
    if (!*table) {
        best_file(module);
        const ElfFile *files[] = {module->file, module->debug_file, NULL};
        *table = symbol_table_new(files, kind);
    }
    return *table;
}

const SymbolTable *module_functions(Module *module)
{
    return load_table(module, &module->symbols, FUNCTION_SYMBOLS);
}

const SymbolTable *module_variables(Module *module)
{
    return load_table(module, &module->variables, VARIABLE_SYMBOLS);
}

DebugInfo *module_debug_info(Module *module)
{
    const ElfFile *file = module->opened_dwarf ? NULL : best_file(module);
    module->opened_dwarf = true;
    if (!file)
        return module->debug_info;
    module->dwarf = dwarf_file_open(file, &module->search, g_steal_pointer(&module->shared_file));
    g_autofree char *path = elf_file_path(file);
    g_autofree char *directory = g_path_get_dirname(path ? path : "/");
    if (module->dwarf.dwarf)
        module->debug_info = debug_info_new(module->dwarf.dwarf, directory);
    return module->debug_info;
}

static void load_module(void *module, void *data G_GNUC_UNUSED)
{
    if (module_has_changed(module))
        return;
    module_debug_info(module);
    module_functions(module);
}

void modules_load(const GPtrArray *modules)
{
    int threads = (int)MIN(g_get_num_processors(), (unsigned)MAX_LOADING_THREADS);
    /* If no thread can be made, each is loaded when it is needed. */
    g_autoptr(GError) error = NULL;
    GThreadPool *pool = g_thread_pool_new(load_module, NULL, threads, true, &error);
    for (unsigned i = 0; !error && i < modules->len; i++)
        g_thread_pool_push(pool, modules->pdata[i], NULL);
    if (pool)
        g_thread_pool_free(pool, false, true);
}

/*
 * .eh_frame_hdr lists only where functions start, and code without unwind tables may lie between
 * two of them. So check first that an FDE covers the address.
 */
static bool find_unwindable_function(Module *module, uint64_t address, Range *range)
{
    g_autofree Dwarf_Frame *frame = NULL;
    return module->eh_frame && dwarf_cfi_addrframe(module->eh_frame, address, &frame) == 0 &&
           elf_file_indexed_function(module->file, address, &range->start, &range->end);
}

uint64_t module_function_start(Module *module, uint64_t address)
{
    Range range;
    return find_unwindable_function(module, address, &range) ? range.start : address;
}

const Symbol *module_symbol_at(Module *module, uint64_t address)
{
    const Symbol *symbol = symbol_table_find(module_functions(module), address);
    /* A symbol with no size counts only if the unwind tables say that the function starts there. */
    return symbol
               ? symbol
               : symbol_table_find_start(module->symbols, module_function_start(module, address));
}

Bytes module_function_code(Module *module, uint64_t address)
{
    Range range;
    if (!module->file)
        return (Bytes){0};
    if (!find_unwindable_function(module, address, &range)) {
        const Symbol *symbol = symbol_table_find(module_functions(module), address);
        if (symbol)
            range = symbol->range;
        else if (!elf_file_indexed_function(module->file, address, &range.start, &range.end))
            return (Bytes){0};
    }
    return elf_file_bytes(module->file, range.start, range.end);
}

/* glibc defines `__libc_read`, and programmers call its alias `read`. */
static bool is_public_alias(const Symbol *symbol, const char *name)
{
    return !symbol->is_local && !is_mangled(symbol->name) &&
           strspn(symbol->name, "_") <= strspn(name, "_");
}

/* With clang's -g1, DWARF has a C++ function's name without its scopes or its parameters. */
static bool completes_name(const Symbol *symbol, const char *name)
{
    g_autofree char *whole = is_mangled(symbol->name) ? readable_name(symbol->name) : NULL;
    g_autofree char *part = g_strconcat("::", name, "(", NULL);
    return whole && strstr(whole, part);
}

static bool is_better_name(const Symbol *symbol, const char *name)
{
    return !name || (name[0] == '_' && is_public_alias(symbol, name)) ||
           (!strchr(name, ':') && completes_name(symbol, name));
}

static void name_by_symbol(Module *module, uint64_t address, SourceCall *call)
{
    if (call->function && strchr(call->function, '('))
        return;
    const Symbol *symbol = module_symbol_at(module, address);
    if (!call->function && module->file && plt_holds(module->file, address)) {
        call->function = plt_stub_name(module->file, module_functions(module), address);
    } else if (symbol && is_better_name(symbol, call->function)) {
        g_free(call->function);
        call->function = readable_name(symbol->name);
    }
}

const GArray *module_describe(Module *module, uint64_t address)
{
    GArray *calls = g_hash_table_lookup(module->descriptions, GSIZE_TO_POINTER(address));
    if (calls)
        return calls;
    calls = source_calls_new();
    if (module_debug_info(module))
        debug_info_describe(module->debug_info, address, calls);
    if (calls->len == 0)
        g_array_set_size(calls, 1);
    name_by_symbol(module, address, &g_array_index(calls, SourceCall, calls->len - 1));
    module->lacked_name |= !g_array_index(calls, SourceCall, calls->len - 1).function;
    g_hash_table_insert(module->descriptions, GSIZE_TO_POINTER(address), calls);
    return calls;
}

/* glibc describes its structures' members for libthread_db, as {bits, count, offset}. */
uint32_t module_pthread_tid_offset(Module *module)
{
    const Symbol *symbol =
        symbol_table_find_name(module_variables(module), "_thread_db_pthread_tid");
    if (!symbol)
        return 0;
    Bytes bytes = elf_file_bytes(module_file(module), symbol->range.start, symbol->range.end);
    return bytes.size == 3 * sizeof(uint32_t) ? bytes_u32(bytes, 2 * sizeof(uint32_t)) : 0;
}
