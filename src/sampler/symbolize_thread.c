#include "sampler/symbolize_thread.h"

#include "sampler/symbolize.h"
#include "symbols/variable_name.h"

/* A request to name a location, or a lock if `location` is NULL. Its module is our copy. */
typedef struct {
    RawFrame raw;
    const Location *location, *named;
    LockVariable variable;
    const char *name;
} Request;

struct SymbolizeThread {
    GHashTable *copies; /* Module, by the original */
    GThreadPool *pool;  /* NULL if no thread could be made */
    GAsyncQueue *done;  /* Request */
    unsigned variable_count;
    int is_ending;
    /* Only the pool's thread changes these. */
    Profile *profile;
    SourceCache *sources;
};

static void handle_request(void *data, void *owner)
{
    Request *request = data;
    SymbolizeThread *symbolizer = owner;
    const LockVariable *variable = &request->variable;
    bool is_wanted = !g_atomic_int_get(&symbolizer->is_ending);
    if (is_wanted && !request->location) {
        g_autofree char *name =
            variable_name(variable->module, variable->address, variable->whole_size);
        request->name = profile_string(symbolizer->profile, name);
    } else if (is_wanted) {
        Location *named = location_new_for(symbolizer->profile, &request->raw);
        symbolize_location(symbolizer->profile, symbolizer->sources, &request->raw, named);
        request->named = named;
    }
    g_async_queue_push(symbolizer->done, request);
}

SymbolizeThread *symbolize_thread_new(const SymbolOptions *options)
{
    SymbolizeThread *symbolizer = g_new(SymbolizeThread, 1);
    *symbolizer = (SymbolizeThread){
        .copies = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)module_free),
        .done = g_async_queue_new_full(g_free),
        .profile = profile_new(),
        .sources = source_cache_new(options),
    };
    /* GLib may return a pool with no thread, whose queued requests would never be done. */
    g_autoptr(GError) error = NULL;
    symbolizer->pool = g_thread_pool_new(handle_request, symbolizer, 1, true, &error);
    if (error && symbolizer->pool)
        g_thread_pool_free(g_steal_pointer(&symbolizer->pool), true, false);
    return symbolizer;
}

void symbolize_thread_free(SymbolizeThread *symbolizer)
{
    g_atomic_int_set(&symbolizer->is_ending, true);
    if (symbolizer->pool)
        g_thread_pool_free(symbolizer->pool, false, true);
    g_async_queue_unref(symbolizer->done);
    source_cache_free(symbolizer->sources);
    profile_free(symbolizer->profile);
    g_hash_table_unref(symbolizer->copies);
    g_free(symbolizer);
}

static Module *copy_of(SymbolizeThread *symbolizer, Module *module)
{
    if (module && !g_hash_table_contains(symbolizer->copies, module))
        g_hash_table_insert(symbolizer->copies, module, module_copy(module));
    return g_hash_table_lookup(symbolizer->copies, module);
}

static void push(SymbolizeThread *symbolizer, Request request)
{
    request.raw.module = copy_of(symbolizer, request.raw.module);
    request.variable.module = copy_of(symbolizer, request.variable.module);
    if (symbolizer->pool)
        g_thread_pool_push(symbolizer->pool, g_memdup2(&request, sizeof request), NULL);
}

void symbolize_thread_request(SymbolizeThread *symbolizer, const RawFrame *raw,
                              const Location *location)
{
    push(symbolizer, (Request){.raw = *raw, .location = location});
}

void symbolize_thread_request_locks(SymbolizeThread *symbolizer, const GArray *variables)
{
    while (symbolizer->variable_count < variables->len)
        push(symbolizer, (Request){.variable = g_array_index(variables, LockVariable,
                                                             symbolizer->variable_count++)});
}

void symbolize_thread_deliver(SymbolizeThread *symbolizer, Recorder *recorder)
{
    for (Request *request; (request = g_async_queue_try_pop(symbolizer->done)); g_free(request)) {
        if (request->name)
            recorder_name_object(recorder, request->variable.object, request->name);
        else if (request->location && request->location->frames->len == 0)
            recorder_name_location(recorder, request->location, request->named);
    }
}
