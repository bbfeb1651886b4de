#include "sampler/locations.h"

#include <inttypes.h>

#include "symbols/demangle.h"
#include "symbols/plt.h"
#include "symbols/source_text.h"

typedef struct {
    RawFrame raw;
    Location *location;
} Entry;

struct Locations {
    Profile *profile;
    GHashTable *entries;
    GPtrArray *unnamed; /* Entry */
};

static guint entry_hash(const void *key)
{
    return (guint)((const Entry *)key)->raw.pc;
}

static gboolean entry_equal(const void *left, const void *right)
{
    const RawFrame *a = &((const Entry *)left)->raw, *b = &((const Entry *)right)->raw;
    return a->pc == b->pc && a->module == b->module && a->module_address == b->module_address &&
           a->unwound_by == b->unwound_by;
}

Locations *locations_new(Profile *profile)
{
    Locations *locations = g_new(Locations, 1);
    *locations = (Locations){profile, g_hash_table_new_full(entry_hash, entry_equal, g_free, NULL),
                             g_ptr_array_new()};
    return locations;
}

void locations_free(Locations *locations)
{
    g_hash_table_unref(locations->entries);
    g_ptr_array_unref(locations->unnamed);
    g_free(locations);
}

static const Location *intern_location(Locations *locations, const RawFrame *raw)
{
    Entry key = {.raw = *raw};
    Entry *entry = g_hash_table_lookup(locations->entries, &key);
    if (!entry) {
        key.location =
            profile_add_location(locations->profile, raw->pc, raw->module_address, raw->unwound_by);
        entry = g_memdup2(&key, sizeof key);
        g_hash_table_add(locations->entries, entry);
        g_ptr_array_add(locations->unnamed, entry);
    }
    return entry->location;
}

const Stack *locations_intern_stack(Locations *locations, const GArray *frames)
{
    const Stack *stack = NULL;
    for (unsigned i = frames->len; i > 0; i--) {
        const Location *location =
            intern_location(locations, &g_array_index(frames, RawFrame, i - 1));
        stack = profile_stack(locations->profile, location, stack);
    }
    return stack;
}

/* Without a symbol, a function goes by where it starts, so that its samples still add up. */
static const Function *function_of(Profile *profile, const RawFrame *raw, const SourceCall *call)
{
    const char *module = raw->module ? module_path(raw->module) : NULL;
    if (raw->is_signal_frame)
        return profile_function(profile, (Function){SIGNAL_FRAME_NAME, module, NULL, true});
    if (call->function)
        return profile_function(profile,
                                (Function){call->function, module, call->defined_in, true});
    if (!module) {
        g_autofree char *address = g_strdup_printf("0x%" PRIx64, raw->pc);
        return profile_function(profile, (Function){address, NULL, NULL, false});
    }
    uint64_t start = module_has_changed(raw->module)
                         ? raw->module_address
                         : module_function_start(raw->module, raw->module_address);
    g_autofree char *file_name = g_path_get_basename(module);
    g_autofree char *name = g_strdup_printf("%s+0x%" PRIx64, file_name, start);
    return profile_function(profile, (Function){name, module, NULL, false});
}

/* A package's headers have the times of their own package. */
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

static void name_location(Profile *profile, SourceCache *sources, const Entry *entry)
{
    const RawFrame *raw = &entry->raw;
    if (!raw->module || raw->is_signal_frame || module_has_changed(raw->module)) {
        Frame frame = {.function = function_of(profile, raw, &(SourceCall){0})};
        profile_add_frame(profile, entry->location, frame);
        return;
    }
    entry->location->callee = callee_of(profile, raw);
    const GArray *calls = module_describe(raw->module, raw->module_address);
    for (unsigned i = 0; i < calls->len; i++) {
        const SourceCall *call = &g_array_index(calls, SourceCall, i);
        time_t edited;
        g_autofree char *source = source_cache_line(sources, module_file_view(raw->module),
                                                    call->file, call->line, &edited);
        if (source && is_after_build(raw->module, call->file, edited))
            profile_add_note(profile,
                             "%s is newer than %s, so the source text shown may not be what runs.",
                             call->file, module_path(raw->module));
        Frame frame = {
            .function = function_of(profile, raw, call),
            .file = call->file,
            .line = call->line,
            .source = source,
            .inlined = i + 1 < calls->len,
        };
        profile_add_frame(profile, entry->location, frame);
    }
}

static GPtrArray *list_modules(const Locations *locations)
{
    GPtrArray *modules = g_ptr_array_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < locations->unnamed->len; i++) {
        Module *module = ((const Entry *)locations->unnamed->pdata[i])->raw.module;
        if (module && g_hash_table_add(seen, module))
            g_ptr_array_add(modules, module);
    }
    return modules;
}

void locations_name(Locations *locations, const SymbolOptions *options, const FetchOptions *fetch)
{
    Profile *profile = locations->profile;
    g_autoptr(GPtrArray) modules = list_modules(locations);
    g_autofree char *fetch_problem = debuginfod_complete(modules, fetch);
    if (fetch_problem)
        profile_add_note(profile, "%s", fetch_problem);
    modules_load(modules);
    g_autoptr(SourceCache) sources = source_cache_new(options);
    for (unsigned i = 0; i < locations->unnamed->len; i++)
        name_location(profile, sources, locations->unnamed->pdata[i]);
    g_ptr_array_set_size(locations->unnamed, 0);
    for (unsigned i = 0; i < modules->len; i++) {
        g_autofree char *problem = module_problem(modules->pdata[i]);
        if (problem)
            profile_add_note(profile, "%s %s", module_path(modules->pdata[i]), problem);
    }
}
