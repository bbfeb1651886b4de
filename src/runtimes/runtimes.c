#include "runtimes/runtimes.h"

#include "base/clock.h"
#include "runtimes/runtime.h"

enum {
    MAX_CODE_SIZE = 512 * 1024,
    /* With a runtime attached, a few misses are only code that was being compiled or freed. */
    MISSES_FOR_HINT = 20,
};

#define ATTACH_RETRY_NS (20 * NS_PER_MS)
#define JAVA_MODULE "libjvm.so*"
#define NO_NAMES "Code that is compiled at run time has no names here. "
#define SOME_NAMES "Some code that was compiled at run time has no name. "

static const RuntimeClass *const classes[] = {&python_runtime, &mono_runtime, &go_runtime,
                                              &jvm_runtime,    &v8_runtime,   &perf_runtime};

static const struct {
    const char *module, *advice;
} hints[] = {
    {"node", "Start node with --perf-basic-prof --interpreted-frames-native-stack."},
    {"libnode.so*", "Start node with --perf-basic-prof --interpreted-frames-native-stack."},
    {"libcoreclr.so", "Start .NET with DOTNET_PerfMapEnabled=1."},
    {"mono*", "Start mono with --jitmap."},
    {"*luajit*", "Build LuaJIT with -DLUAJIT_USE_PERFTOOLS."},
    {"beam.smp", "Start Erlang with +JPperf map."},
    {"libruby*", "Start ruby with --yjit-perf."},
};

/* One runtime's garbage collections since the process began, as last read. */
typedef struct {
    bool is_known;
    uint64_t young, old;
} CollectionCounts;

struct Runtimes {
    RuntimeHost host;
    void *attached[G_N_ELEMENTS(classes)];
    /* Those from before an exec are kept, since a probe may still point to them. */
    GSList *retired[G_N_ELEMENTS(classes)];
    bool has_updated;
    unsigned map_version;
    uint64_t program_address, program_inode;
    int64_t tried_at;
    unsigned missed_count;
    CollectionCounts counted[G_N_ELEMENTS(classes)];
};

Runtimes *runtimes_new(Profile *profile, Process *process, AddressSpace *space,
                       GPtrArray *code_list, GHashTable *interpreted, bool wants_arguments)
{
    Runtimes *runtimes = g_new0(Runtimes, 1);
    runtimes->host =
        (RuntimeHost){profile, process, space, code_list, interpreted, wants_arguments};
    return runtimes;
}

void runtimes_free(Runtimes *runtimes)
{
    for (size_t i = 0; i < G_N_ELEMENTS(classes); i++) {
        if (runtimes->attached[i])
            classes[i]->free(runtimes->attached[i]);
        g_slist_free_full(runtimes->retired[i], classes[i]->free);
    }
    g_free(runtimes);
}

static void start_afresh(Runtimes *runtimes)
{
    Process *process = runtimes->host.process;
    process->managed_reader = (ManagedReader){0};
    process->has_frame_chain = process->has_small_stacks = false;
    for (unsigned i = 0; i < process->tasks->len; i++)
        managed_frames_clear(&((Task *)process->tasks->pdata[i])->managed);
    for (size_t i = 0; i < G_N_ELEMENTS(classes); i++)
        if (runtimes->attached[i])
            runtimes->retired[i] =
                g_slist_prepend(runtimes->retired[i], g_steal_pointer(&runtimes->attached[i]));
    memset(runtimes->counted, 0, sizeof runtimes->counted);
}

/* Returns whether the program is another than at the last call. */
static bool note_program(Runtimes *runtimes)
{
    const Mapping *mapping = runtime_program_mapping(&runtimes->host);
    if (!mapping)
        return false;
    bool is_new =
        mapping->start != runtimes->program_address || mapping->inode != runtimes->program_inode;
    runtimes->program_address = mapping->start;
    runtimes->program_inode = mapping->inode;
    return is_new;
}

static void attach_class(Runtimes *runtimes, size_t index)
{
    if (runtimes->attached[index])
        return;
    runtimes->attached[index] = classes[index]->attach(&runtimes->host);
    /* Of two runtimes in one process, the first in `classes` reads the threads. */
    for (size_t i = 0; i < index; i++)
        if (runtimes->attached[i] && classes[i]->read_frames)
            return;
    if (runtimes->attached[index] && classes[index]->read_frames)
        runtimes->host.process->managed_reader =
            (ManagedReader){classes[index]->read_frames, runtimes->attached[index]};
}

void runtimes_update(Runtimes *runtimes)
{
    const Process *process = runtimes->host.process;
    if (!process->map || (runtimes->has_updated && runtimes->map_version == process->map_version))
        return;
    if (note_program(runtimes) && runtimes->has_updated)
        start_afresh(runtimes);
    runtimes->has_updated = true;
    runtimes->map_version = process->map_version;
    for (size_t i = 0; i < G_N_ELEMENTS(classes); i++)
        if (classes[i]->attaches_at_load)
            attach_class(runtimes, i);
}

ManagedStack runtimes_managed_stack(Runtimes *runtimes, Task *task, const GArray *frames,
                                    StackEnd end)
{
    for (size_t i = 0; i < G_N_ELEMENTS(classes); i++)
        if (runtimes->attached[i] && classes[i]->managed_stack)
            return classes[i]->managed_stack(runtimes->attached[i], task, frames, end);
    return (ManagedStack){.end = end};
}

ManagedStack runtimes_recall_stack(Runtimes *runtimes, Task *task, const StackCopy *stack,
                                   const GArray *frames, StackEnd end)
{
    for (size_t i = 0; i < G_N_ELEMENTS(classes); i++)
        if (runtimes->attached[i] && classes[i]->recall_stack)
            return classes[i]->recall_stack(runtimes->attached[i], task, stack, frames, end);
    return (ManagedStack){.end = end};
}

/* A program that has only just started may have no runtime yet. */
static void attach(Runtimes *runtimes)
{
    if (clock_now() - runtimes->tried_at < ATTACH_RETRY_NS)
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(classes); i++)
        attach_class(runtimes, i);
    runtimes->tried_at = clock_now();
}

static ManagedCode *find_in_attached(const Runtimes *runtimes, uint64_t address)
{
    ManagedCode *code = NULL;
    for (size_t i = 0; !code && i < G_N_ELEMENTS(classes); i++)
        if (runtimes->attached[i] && classes[i]->find_code)
            code = classes[i]->find_code(runtimes->attached[i], address);
    return code;
}

static const char *shortfall_of(const Runtimes *runtimes)
{
    for (size_t i = 0; i < G_N_ELEMENTS(classes); i++)
        if (runtimes->attached[i] && classes[i]->unnamed_code_advice)
            return classes[i]->unnamed_code_advice;
    return NULL;
}

static bool has_module(const Runtimes *runtimes, const char *glob)
{
    return runtime_find_module(&runtimes->host, glob).module != NULL;
}

/* For a process whose compiled code has no names at all. */
static void give_hint(const Runtimes *runtimes)
{
    Profile *profile = runtimes->host.profile;

    for (size_t i = 0; i < G_N_ELEMENTS(hints); i++) {
        if (has_module(runtimes, hints[i].module)) {
            profile_add_note(profile, NO_NAMES "%s", hints[i].advice);
            return;
        }
    }
}

/* Other runtimes than Java's keep their perf maps up to date, so there is nothing to advise. */
static void explain_gaps(const Runtimes *runtimes)
{
    Profile *profile = runtimes->host.profile;
    if (shortfall_of(runtimes))
        profile_add_note(profile, SOME_NAMES "%s", shortfall_of(runtimes));
    else if (has_module(runtimes, JAVA_MODULE))
        profile_add_note(profile,
                         SOME_NAMES
                         "Java writes its perf map once, so run `jcmd %d Compiler.perfmap` again.",
                         runtimes->host.process->pid);
}

static void count_miss(Runtimes *runtimes, uint64_t address)
{
    const Mapping *mapping = memory_map_find(runtimes->host.process->map, address);
    if (!mapping || !mapping->executable || mapping->header)
        return;
    runtimes->missed_count++;
    if (!runtimes_may_compile(runtimes) && runtimes->missed_count == 1)
        give_hint(runtimes);
    if (runtimes_may_compile(runtimes) && runtimes->missed_count == MISSES_FOR_HINT)
        explain_gaps(runtimes);
}

ManagedCode *runtimes_find_code(Runtimes *runtimes, uint64_t address)
{
    ManagedCode *code = find_in_attached(runtimes, address);
    if (code)
        return code;
    attach(runtimes);
    code = find_in_attached(runtimes, address);
    if (!code)
        count_miss(runtimes, address);
    return code;
}

Bytes runtimes_code_bytes(Runtimes *runtimes, ManagedCode *code)
{
    const RuntimeHost *host = &runtimes->host;
    if (!code->bytes) {
        size_t size = MIN(code->range.end - code->range.start, (uint64_t)MAX_CODE_SIZE);
        void *bytes = g_malloc(size);
        size = runtime_read_bytes(host, code->range.start, bytes, size).size;
        code->bytes = g_bytes_new_take(bytes, size);
    }
    if (g_bytes_get_size(code->bytes) == 0 && host->process->dump) {
        Bytes in_file = address_space_constants(host->space, code->range.start);
        return (Bytes){in_file.data, MIN(in_file.size, code->range.end - code->range.start),
                       code->range.start};
    }
    return (Bytes){g_bytes_get_data(code->bytes, NULL), g_bytes_get_size(code->bytes),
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
    for (size_t i = 0; i < G_N_ELEMENTS(classes); i++)
        if (runtimes->attached[i] && classes[i]->compiles)
            return true;
    return false;
}

const RuntimeHost *runtimes_host(const Runtimes *runtimes)
{
    return &runtimes->host;
}

void *runtimes_find(Runtimes *runtimes, const RuntimeClass *class)
{
    attach(runtimes);
    return runtimes_attached(runtimes, class);
}

void *runtimes_attached(const Runtimes *runtimes, const RuntimeClass *class)
{
    for (size_t i = 0; i < G_N_ELEMENTS(classes); i++)
        if (classes[i] == class)
            return runtimes->attached[i];
    return NULL;
}

RuntimeThreadState runtimes_inspect(Runtimes *runtimes, Task *task, const GArray *frames)
{
    RuntimeThreadState runtime_state = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(classes); i++)
        if (runtimes->attached[i] && classes[i]->inspect)
            classes[i]->inspect(runtimes->attached[i], task, frames, &runtime_state);
    return runtime_state;
}

bool runtimes_can_inspect(const Runtimes *runtimes)
{
    for (size_t i = 0; i < G_N_ELEMENTS(classes); i++)
        if (runtimes->attached[i] && classes[i]->inspect)
            return true;
    return false;
}

ManagedLock runtimes_read_lock(Runtimes *runtimes, Task *waiter, uint64_t lock)
{
    ManagedLock found = {0};
    for (size_t i = 0; !found.owner && !found.name && i < G_N_ELEMENTS(classes); i++)
        if (runtimes->attached[i] && classes[i]->read_lock)
            found = classes[i]->read_lock(runtimes->attached[i], waiter, lock);
    return found;
}

void runtimes_count_collections(Runtimes *runtimes)
{
    Profile *profile = runtimes->host.profile;
    for (size_t i = 0; i < G_N_ELEMENTS(classes); i++) {
        uint64_t young, old;
        if (!runtimes->attached[i] || !classes[i]->count_collections ||
            !classes[i]->count_collections(runtimes->attached[i], &young, &old))
            continue;
        CollectionCounts *last = &runtimes->counted[i];
        /* The counts start again if the process execs the same program. */
        if (last->is_known && young >= last->young && old >= last->old) {
            profile->young_collections += young - last->young;
            profile->old_collections += old - last->old;
        }
        *last = (CollectionCounts){true, young, old};
    }
}
