#include "sampler/symbolize.h"

#include "profile/paths.h"
#include "symbols/demangle.h"
#include "symbols/plt.h"

enum {
    MAX_INLINING_DEPTH = 64,
};

/* The mtime of a packaged header comes from its package, and does not show an edit. */
static bool is_after_build(const Module *module, const char *source_path, time_t edited)
{
    time_t built = module_file(module)->status.st_mtime;
    return !path_is_packaged(source_path) && built && edited > built;
}

static const char *callee_of(Profile *profile, const RawFrame *raw)
{
    const ElfFile *file = module_file(raw->module);
    const char *symbol = file && raw->unwound_by != UNWOUND_BY_REGISTERS
                             ? plt_callee_name(file, raw->module_address + 1)
                             : NULL;
    g_autofree char *name = symbol ? readable_name(symbol) : NULL;
    return profile_string(profile, name);
}

/* Go's and Mono's compilers also write ordinary ELF files. */
static RuntimeKind runtime_of(const Module *module, const SourceCall *call)
{
    const char *name = module_name(module), *file = call->file ? call->file : "";
    if (g_str_has_suffix(name, ".dll.so") || g_str_has_suffix(name, ".exe.so"))
        return RUNTIME_MONO;
    return (g_str_has_suffix(file, ".go") || g_str_has_suffix(file, ".s")) && module_is_go(module)
               ? RUNTIME_GO
               : RUNTIME_NONE;
}

static void add_call(Profile *profile, SourceCache *sources, const RawFrame *raw,
                     const SourceCall *call, bool inlined, Location *location)
{
    /* A function with no symbol is named by its start address, so that its samples still add up. */
    const Function *function =
        call->function
            ? profile_function(profile,
                               (Function){call->function, location->module, call->defined_in, true})
            : profile_nameless_function(profile, location,
                                        module_function_start(raw->module, raw->module_address));
    time_t edited;
    g_autofree char *source =
        source_cache_line(sources, module_file_view(raw->module), call->file, call->line, &edited);
    if (source && is_after_build(raw->module, call->file, edited))
        profile_add_note(profile,
                         "%s is newer than %s, so the source text shown may not be what runs.",
                         call->file, location->module);
    profile_add_frame(profile, location,
                      (Frame){.function = function,
                              .file = call->file,
                              .line = call->line,
                              .source = source,
                              .inlined = inlined,
                              .runtime = runtime_of(raw->module, call)});
}

static void name_managed_code(Profile *profile, SourceCache *sources, const RawFrame *raw,
                              Location *location)
{
    const ManagedCode *code = raw->code;
    CodeLine line = managed_code_line(code, raw->module_address);
    for (unsigned depth = 1;; depth++, line = managed_code_line(code, line.call_address)) {
        bool is_inlined = line.inlined && depth < MAX_INLINING_DEPTH;
        time_t edited;
        g_autofree char *source =
            source_cache_line(sources, code->files, line.file, line.line, &edited);
        Function function = {is_inlined ? line.inlined : code->name, code->module, NULL, true};
        profile_add_frame(profile, location,
                          (Frame){.function = profile_function(profile, function),
                                  .file = line.file,
                                  .line = line.line,
                                  .source = source,
                                  .inlined = is_inlined,
                                  .runtime = code->runtime});
        if (!is_inlined)
            return;
    }
}

static char *read_source(Profile *profile, SourceCache *sources, const ManagedCode *code,
                         unsigned line)
{
    const char *file = code->file;
    if (!file || file[0] == '<' || path_is_in_node(file))
        return NULL;
    time_t edited = 0;
    g_autofree char *whole = code->directory ? g_build_filename(code->directory, file, NULL) : NULL;
    char *source = source_cache_line(sources, code->files, file, line, &edited);
    if (!source && whole)
        source = source_cache_line(sources, code->files, whole, line, &edited);
    if (source && code->loaded_after && edited > code->loaded_after + 1)
        profile_add_note(
            profile, "%s is newer than the process, so the source text shown may not be what runs.",
            file);
    return source;
}

static void name_listed_code(Profile *profile, SourceCache *sources, const RawFrame *raw,
                             Location *location)
{
    unsigned line = (unsigned)raw->module_address;
    for (const ManagedCode *code = raw->code; code;
         line = code->call_line, code = code->inlined_into) {
        g_autofree char *source = read_source(profile, sources, code, line);
        g_autofree char *place =
            code->first_line ? g_strdup_printf("%s:%u", code->file, code->first_line) : NULL;
        Function function = {code->name, code->module, place ? place : code->file, true};
        profile_add_frame(profile, location,
                          (Frame){.function = profile_function(profile, function),
                                  .file = code->file,
                                  .line = line,
                                  .source = source,
                                  .inlined = code->inlined_into != NULL,
                                  .runtime = code->runtime});
    }
}

void symbolize_location(Profile *profile, SourceCache *sources, const RawFrame *raw,
                        Location *location)
{
    if (raw->unwound_by == UNWOUND_BY_RUNTIME) {
        name_listed_code(profile, sources, raw, location);
        return;
    }
    if (raw->code) {
        name_managed_code(profile, sources, raw, location);
        return;
    }
    if (!raw->module || raw->is_signal_frame || module_has_changed(raw->module)) {
        const Function *function =
            raw->is_signal_frame
                ? profile_function(profile,
                                   (Function){SIGNAL_FRAME_NAME, location->module, NULL, true})
                : profile_nameless_function(profile, location, raw->module_address);
        profile_add_frame(profile, location, (Frame){.function = function});
        return;
    }
    location->callee = callee_of(profile, raw);
    const GArray *calls = module_describe(raw->module, raw->module_address);
    for (unsigned i = 0; i < calls->len; i++)
        add_call(profile, sources, raw, &g_array_index(calls, SourceCall, i), i + 1 < calls->len,
                 location);
}

static const char *callee_module_of(Profile *profile, const ModuleSet *opened, const RawFrame *raw)
{
    const char *soname = plt_callee_library(module_file(raw->module), raw->module_address + 1);
    const Module *library = soname ? module_set_find_library(opened, soname) : NULL;
    return library ? profile_string(profile, module_path(library)) : NULL;
}

static GPtrArray *list_modules(const GPtrArray *unnamed)
{
    GPtrArray *modules = g_ptr_array_new();
    g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < unnamed->len; i++) {
        Module *module = ((const RawLocation *)unnamed->pdata[i])->raw.module;
        if (module && g_hash_table_add(listed, module))
            g_ptr_array_add(modules, module);
    }
    return modules;
}

void symbolize_new_locations(Profile *profile, Locations *locations, const ModuleSet *opened,
                             const SymbolOptions *options, const FetchOptions *fetch)
{
    g_autoptr(GPtrArray) unnamed = locations_take_unnamed(locations);
    g_autoptr(GPtrArray) modules = list_modules(unnamed);
    g_autofree char *fetch_problem = fetch ? debuginfod_complete(modules, fetch) : NULL;
    if (fetch_problem)
        profile_add_note(profile, "%s", fetch_problem);
    modules_load(modules);
    g_autoptr(SourceCache) sources = source_cache_new(options);
    for (unsigned i = 0; i < unnamed->len; i++) {
        const RawLocation *entry = unnamed->pdata[i];
        symbolize_location(profile, sources, &entry->raw, entry->location);
        if (entry->location->callee)
            entry->location->callee_module = callee_module_of(profile, opened, &entry->raw);
    }
    for (unsigned i = 0; i < modules->len; i++) {
        g_autofree char *problem = module_problem(modules->pdata[i]);
        if (problem)
            profile_add_note(profile, "%s %s", module_path(modules->pdata[i]), problem);
    }
}
