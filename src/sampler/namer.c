#include "sampler/namer.h"

#include "sampler/naming.h"
#include "symbols/variable_name.h"

/* For a location or else for a lock, in the copy of its module. */
typedef struct {
    RawFrame raw;
    const Location *location, *named;
    LockVariable variable;
    const char *name;
} Request;

struct Namer {
    GHashTable *copies; /* Module, by the original */
    GThreadPool *pool;  /* NULL if no thread could be made */
    GAsyncQueue *done;  /* Request */
    unsigned variable_count;
    int is_ending;
    /* Only the pool's thread changes these. */
    Profile *profile;
    SourceCache *sources;
};

static void serve(void *data, void *owner)
{
    Request *request = data;
    Namer *namer = owner;
    const LockVariable *variable = &request->variable;
    bool is_wanted = !g_atomic_int_get(&namer->is_ending);
    if (is_wanted && !request->location) {
        g_autofree char *name =
            variable_name(variable->module, variable->address, variable->whole_size);
        request->name = profile_string(namer->profile, name);
    } else if (is_wanted) {
        Location *named = location_new_for(namer->profile, &request->raw);
        location_name(namer->profile, namer->sources, &request->raw, named);
        request->named = named;
    }
    g_async_queue_push(namer->done, request);
}

Namer *namer_new(const SymbolOptions *options)
{
    Namer *namer = g_new(Namer, 1);
    *namer = (Namer){
        .copies = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)module_free),
        .done = g_async_queue_new_full(g_free),
        .profile = profile_new(),
        .sources = source_cache_new(options),
    };
    namer->pool = g_thread_pool_new(serve, namer, 1, true, NULL);
    return namer;
}

void namer_free(Namer *namer)
{
    g_atomic_int_set(&namer->is_ending, true);
    if (namer->pool)
        g_thread_pool_free(namer->pool, false, true);
    g_async_queue_unref(namer->done);
    source_cache_free(namer->sources);
    profile_free(namer->profile);
    g_hash_table_unref(namer->copies);
    g_free(namer);
}

static Module *copy_of(Namer *namer, Module *module)
{
    if (module && !g_hash_table_contains(namer->copies, module))
        g_hash_table_insert(namer->copies, module, module_copy(module));
    return g_hash_table_lookup(namer->copies, module);
}

static void push(Namer *namer, Request request)
{
    request.raw.module = copy_of(namer, request.raw.module);
    request.variable.module = copy_of(namer, request.variable.module);
    if (namer->pool)
        g_thread_pool_push(namer->pool, g_memdup2(&request, sizeof request), NULL);
}

void namer_request(Namer *namer, const RawFrame *raw, const Location *location)
{
    push(namer, (Request){.raw = *raw, .location = location});
}

void namer_request_locks(Namer *namer, const GArray *variables)
{
    while (namer->variable_count < variables->len)
        push(namer, (Request){.variable =
                                  g_array_index(variables, LockVariable, namer->variable_count++)});
}

void namer_deliver(Namer *namer, Recorder *recorder)
{
    for (Request *request; (request = g_async_queue_try_pop(namer->done)); g_free(request)) {
        if (request->name)
            recorder_name_object(recorder, request->variable.object, request->name);
        else if (request->location && request->location->frames->len == 0)
            recorder_name_location(recorder, request->location, request->named);
    }
}
