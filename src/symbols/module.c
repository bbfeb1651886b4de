#include "symbols/module.h"

#include <string.h>

#include "symbols/debug_file.h"
#include "symbols/demangle.h"
#include "symbols/plt.h"

struct Module {
    char *path;
    ElfFile *file;
    FileView *files;
    Dwarf_CFI *eh_frame;
    GHashTable *descriptions;

    bool sought_debug_file, opened_dwarf;
    ElfFile *debug_file;
    Dwarf *dwarf;
    SymbolTable *symbols, *variables;
    DebugInfo *debug_info;
};

Module *module_new(const char *path, ElfFile *file, FileView *files)
{
    Module *module = g_new0(Module, 1);
    module->path = g_strdup(path);
    module->file = file;
    module->files = file_view_ref(files);
    module->eh_frame = file ? dwarf_getcfi_elf(file->elf) : NULL;
    module->descriptions = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    return module;
}

void module_free(Module *module)
{
    g_hash_table_unref(module->descriptions);
    g_clear_pointer(&module->debug_info, debug_info_free);
    g_clear_pointer(&module->symbols, symbol_table_free);
    g_clear_pointer(&module->variables, symbol_table_free);
    g_clear_pointer(&module->eh_frame, dwarf_cfi_end);
    g_clear_pointer(&module->dwarf, dwarf_end);
    g_clear_pointer(&module->debug_file, elf_file_free);
    g_clear_pointer(&module->file, elf_file_free);
    file_view_unref(module->files);
    g_free(module->path);
    g_free(module);
}

const char *module_path(const Module *module)
{
    return module->path;
}

const ElfFile *module_file(const Module *module)
{
    return module->file;
}

const FileView *module_file_view(const Module *module)
{
    return module->files;
}

/* The separate debug file if there is one, or else the module's own file. */
static const ElfFile *best_file(Module *module)
{
    if (!module->sought_debug_file && module->file && !elf_file_has_dwarf(module->file, "info"))
        module->debug_file = debug_file_find(module->file, module->path, module->files);
    module->sought_debug_file = true;
    return module->debug_file ? module->debug_file : module->file;
}

bool module_has_changed(const Module *module)
{
    return (module->file && elf_file_has_changed(module->file)) ||
           (module->debug_file && elf_file_has_changed(module->debug_file));
}

static Dwarf *open_dwarf(Module *module)
{
    /* libdw inflates every section at once, and these are large and not needed. */
    static const char *const unused[] = {"loc",     "loclists", "macro",
                                         "macinfo", "pubnames", "pubtypes"};
    const ElfFile *file = module->opened_dwarf ? NULL : best_file(module);
    module->opened_dwarf = true;
    if (!file)
        return module->dwarf;
    for (size_t i = 0; i < G_N_ELEMENTS(unused); i++)
        elf_file_hide_dwarf(file, unused[i]);
    module->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
    return module->dwarf;
}

Dwarf_Frame *module_frame_at(Module *module, uint64_t address)
{
    Dwarf_Frame *frame;
    if (module->eh_frame && dwarf_cfi_addrframe(module->eh_frame, address, &frame) == 0)
        return frame;
    /* Opening DWARF can take seconds, so not unless it has what is wanted. */
    if (!module->file || !elf_file_has_dwarf(best_file(module), "frame"))
        return NULL;
    Dwarf_CFI *debug_frame = dwarf_getcfi(open_dwarf(module));
    return debug_frame && dwarf_cfi_addrframe(debug_frame, address, &frame) == 0 ? frame : NULL;
}

static const SymbolTable *load_table(Module *module, SymbolTable **table, SymbolSort sort)
{
    if (!*table) {
        best_file(module);
        const ElfFile *files[] = {module->file, module->debug_file, NULL};
        *table = symbol_table_new(files, sort);
    }
    return *table;
}

static const SymbolTable *load_symbols(Module *module)
{
    return load_table(module, &module->symbols, FUNCTION_SYMBOLS);
}

const SymbolTable *module_variables(Module *module)
{
    return load_table(module, &module->variables, VARIABLE_SYMBOLS);
}

DebugInfo *module_debug_info(Module *module)
{
    if (!module->debug_info && open_dwarf(module))
        module->debug_info = debug_info_new(module->dwarf);
    return module->debug_info;
}

/* The index knows only where functions start: code without unwind tables may lie between them. */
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
    const Symbol *symbol = symbol_table_find(load_symbols(module), address);
    /* One without a size could be far from the address, unless the unwind tables join them. */
    return symbol
               ? symbol
               : symbol_table_find_start(module->symbols, module_function_start(module, address));
}

Code module_function_code(Module *module, uint64_t address)
{
    Range range;
    if (!module->file)
        return (Code){0};
    if (!find_unwindable_function(module, address, &range)) {
        const Symbol *symbol = symbol_table_find(load_symbols(module), address);
        if (symbol)
            range = symbol->range;
        else if (!elf_file_indexed_function(module->file, address, &range.start, &range.end))
            return (Code){0};
    }
    return elf_file_bytes(module->file, range.start, range.end);
}

/* glibc defines `__libc_read`, and programmers call its alias `read`. */
static bool is_public_alias(const Symbol *symbol, const char *name)
{
    return !symbol->is_local && !is_mangled(symbol->name) &&
           strspn(symbol->name, "_") <= strspn(name, "_");
}

static void name_by_symbol(Module *module, uint64_t address, SourceCall *call)
{
    if (call->function && call->function[0] != '_')
        return;
    const Symbol *symbol = module_symbol_at(module, address);
    if (!call->function && module->file && plt_holds(module->file, address)) {
        call->function = plt_stub_name(module->file, load_symbols(module), address);
    } else if (symbol && (!call->function || is_public_alias(symbol, call->function))) {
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
    g_hash_table_insert(module->descriptions, GSIZE_TO_POINTER(address), calls);
    return calls;
}
