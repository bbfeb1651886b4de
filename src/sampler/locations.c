#include "sampler/locations.h"

#include "sampler/naming.h"

typedef struct {
    RawFrame raw;
    Location *location;
} Entry;

struct Locations {
    Profile *profile;
    GHashTable *entries;
    Namer *namer;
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
           a->unwound_by == b->unwound_by && a->code == b->code;
}

Locations *locations_new(Profile *profile, Namer *namer)
{
    Locations *locations = g_new(Locations, 1);
    *locations = (Locations){profile, g_hash_table_new_full(entry_hash, entry_equal, g_free, NULL),
                             namer, g_ptr_array_new()};
    return locations;
}

void locations_free(Locations *locations)
{
    g_hash_table_unref(locations->entries);
    g_ptr_array_unref(locations->unnamed);
    g_free(locations);
}

const Location *locations_intern(Locations *locations, const RawFrame *raw)
{
    Entry key = {.raw = *raw};
    Entry *entry = g_hash_table_lookup(locations->entries, &key);
    if (!entry) {
        key.location = location_new_for(locations->profile, raw);
        if (locations->namer)
            namer_request(locations->namer, raw, key.location);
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
            locations_intern(locations, &g_array_index(frames, RawFrame, i - 1));
        stack = profile_stack(locations->profile, location, stack);
    }
    return stack;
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
    g_autofree char *fetch_problem = fetch ? debuginfod_complete(modules, fetch) : NULL;
    if (fetch_problem)
        profile_add_note(profile, "%s", fetch_problem);
    modules_load(modules);
    g_autoptr(SourceCache) sources = source_cache_new(options);
    for (unsigned i = 0; i < locations->unnamed->len; i++) {
        const Entry *entry = locations->unnamed->pdata[i];
        location_name(profile, sources, &entry->raw, entry->location);
    }
    g_ptr_array_set_size(locations->unnamed, 0);
    for (unsigned i = 0; i < modules->len; i++) {
        g_autofree char *problem = module_problem(modules->pdata[i]);
        if (problem)
            profile_add_note(profile, "%s %s", module_path(modules->pdata[i]), problem);
    }
}
