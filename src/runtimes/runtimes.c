#include "runtimes/runtimes.h"

#include "runtimes/runtime.h"
#include "target/clock.h"

enum {
    LARGEST_CODE = 512 * 1024,
    /* With a runtime at hand, a few misses are only code that was on its way in or out. */
    MISSES_FOR_HINT = 20,
};

#define RETRY_NS (20 * NS_PER_MS)

static const RuntimeClass *const classes[] = {&mono_runtime, &go_runtime, &perf_runtime};

static const struct {
    const char *module, *advice;
} hints[] = {
    {"libjvm.so", "Start Java with -XX:+PreserveFramePointer, and run `jcmd PID Compiler.perfmap` "
                  "before sampling."},
    {"node", "Start node with --perf-basic-prof --interpreted-frames-native-stack."},
    {"libnode.so*", "Start node with --perf-basic-prof --interpreted-frames-native-stack."},
    {"libcoreclr.so", "Start .NET with DOTNET_PerfMapEnabled=1."},
    {"mono*", "Start mono with --jitmap."},
    {"*luajit*", "Build LuaJIT with -DLUAJIT_USE_PERFTOOLS."},
    {"beam.smp", "Start Erlang with +JPperf map."},
    {"libruby*", "Start ruby with --yjit-perf."},
};

struct Runtimes {
    RuntimeHost host;
    void *attached[G_N_ELEMENTS(classes)];
    int64_t tried_at;
    unsigned missed_count;
    bool has_counted;
    uint64_t young, old;
};

Runtimes *runtimes_new(Profile *profile, Process *process, AddressSpace *space,
                       GPtrArray *code_list)
{
    Runtimes *runtimes = g_new0(Runtimes, 1);
    runtimes->host = (RuntimeHost){profile, process, space, code_list};
    return runtimes;
}

void runtimes_free(Runtimes *runtimes)
{
    for (size_t i = 0; i < G_N_ELEMENTS(classes); i++)
        if (runtimes->attached[i])
            classes[i]->free(runtimes->attached[i]);
    g_free(runtimes);
}

/* A program that has only just started may have no runtime yet. */
static void attach(Runtimes *runtimes)
{
    if (clock_now() - runtimes->tried_at < RETRY_NS)
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(classes); i++)
        if (!runtimes->attached[i])
            runtimes->attached[i] = classes[i]->attach(&runtimes->host);
    runtimes->tried_at = clock_now();
}

static ManagedCode *ask(const Runtimes *runtimes, uint64_t address)
{
    ManagedCode *code = NULL;
    for (size_t i = 0; !code && i < G_N_ELEMENTS(classes); i++)
        code = runtimes->attached[i] ? classes[i]->find_code(runtimes->attached[i], address) : NULL;
    return code;
}

static const char *shortfall_of(const Runtimes *runtimes)
{
    for (size_t i = 0; i < G_N_ELEMENTS(classes); i++)
        if (runtimes->attached[i] && classes[i]->shortfall)
            return classes[i]->shortfall;
    return NULL;
}

static void give_hint(const Runtimes *runtimes)
{
    for (size_t i = 0; i < G_N_ELEMENTS(hints); i++) {
        if (runtime_find_module(&runtimes->host, hints[i].module).module) {
            profile_add_note(runtimes->host.profile,
                             "Code that is compiled at run time has no names here. %s",
                             hints[i].advice);
            return;
        }
    }
}

static void count_miss(Runtimes *runtimes, uint64_t address)
{
    const Mapping *mapping = memory_map_find(runtimes->host.process->map, address);
    const char *shortfall = shortfall_of(runtimes);
    if (!mapping || !mapping->executable || mapping->header)
        return;
    runtimes->missed_count++;
    if (!shortfall && runtimes->missed_count == 1)
        give_hint(runtimes);
    if (shortfall && runtimes->missed_count == MISSES_FOR_HINT)
        profile_add_note(runtimes->host.profile,
                         "Some code that was compiled at run time has no name. %s", shortfall);
}

ManagedCode *runtimes_find_code(Runtimes *runtimes, uint64_t address)
{
    ManagedCode *code = ask(runtimes, address);
    if (code)
        return code;
    attach(runtimes);
    code = ask(runtimes, address);
    if (!code)
        count_miss(runtimes, address);
    return code;
}

Code runtimes_code_bytes(Runtimes *runtimes, ManagedCode *code)
{
    const Process *process = runtimes->host.process;
    if (!code->bytes) {
        size_t size = MIN(code->range.end - code->range.start, (uint64_t)LARGEST_CODE);
        void *bytes = g_malloc(size);
        code->bytes =
            g_bytes_new_take(bytes, process_read_memory(process, process_live_tid(process),
                                                        code->range.start, bytes, size));
    }
    if (g_bytes_get_size(code->bytes) == 0 && process->core) {
        Code in_file = address_space_constants(runtimes->host.space, code->range.start);
        return (Code){in_file.bytes, MIN(in_file.size, code->range.end - code->range.start),
                      code->range.start};
    }
    return (Code){g_bytes_get_data(code->bytes, NULL), g_bytes_get_size(code->bytes),
                  code->range.start};
}

GPtrArray *runtimes_list_code(Runtimes *runtimes)
{
    GPtrArray *list = g_ptr_array_new();
    attach(runtimes);
    for (size_t i = 0; i < G_N_ELEMENTS(classes); i++)
        if (runtimes->attached[i] && classes[i]->list_code)
            classes[i]->list_code(runtimes->attached[i], list);
    return list;
}

bool runtimes_may_compile(const Runtimes *runtimes)
{
    return shortfall_of(runtimes) != NULL;
}

const RuntimeHost *runtimes_host(const Runtimes *runtimes)
{
    return &runtimes->host;
}

void *runtimes_find(Runtimes *runtimes, const RuntimeClass *class)
{
    attach(runtimes);
    for (size_t i = 0; i < G_N_ELEMENTS(classes); i++)
        if (classes[i] == class)
            return runtimes->attached[i];
    return NULL;
}

Insight runtimes_inspect(Runtimes *runtimes, Task *task, const GArray *frames)
{
    Insight insight = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(classes); i++)
        if (runtimes->attached[i] && classes[i]->inspect)
            classes[i]->inspect(runtimes->attached[i], task, frames, &insight);
    return insight;
}

bool runtimes_can_inspect(const Runtimes *runtimes)
{
    for (size_t i = 0; i < G_N_ELEMENTS(classes); i++)
        if (runtimes->attached[i] && classes[i]->inspect)
            return true;
    return false;
}

const Task *runtimes_lock_owner(Runtimes *runtimes, uint64_t lock)
{
    for (size_t i = 0; i < G_N_ELEMENTS(classes); i++)
        if (runtimes->attached[i] && classes[i]->lock_owner)
            return classes[i]->lock_owner(runtimes->attached[i], lock);
    return NULL;
}

void runtimes_count_collections(Runtimes *runtimes)
{
    Profile *profile = runtimes->host.profile;
    for (size_t i = 0; i < G_N_ELEMENTS(classes); i++) {
        uint64_t young, old;
        if (!runtimes->attached[i] || !classes[i]->count_collections ||
            !classes[i]->count_collections(runtimes->attached[i], &young, &old) ||
            young < runtimes->young || old < runtimes->old)
            continue;
        profile->young_collections += runtimes->has_counted ? young - runtimes->young : 0;
        profile->old_collections += runtimes->has_counted ? old - runtimes->old : 0;
        runtimes->has_counted = true;
        runtimes->young = young;
        runtimes->old = old;
    }
}
