/* Finds V8 in a process, and tells whether a thread is collecting its garbage. */
#include "runtimes/v8/v8.h"

#include "runtimes/v8/code.h"
#include "runtimes/v8/event_loop.h"
#include "runtimes/v8/functions.h"
#include "runtimes/v8/scripts.h"
#include "runtimes/v8/symbols.h"

V8 *v8_of(const Runtimes *runtimes)
{
    V8 *v8 = runtimes_attached(runtimes, &v8_runtime);
    if (v8) {
        v8->epoch++;
        read_cache_begin(v8->memory, process_live_tid(v8->host->process), NULL);
    }
    return v8;
}

static Placement find_module(const RuntimeHost *host)
{
    Placement library = runtime_find_module(host, "libnode.so*");
    const Mapping *program = library.module ? NULL : runtime_program_mapping(host);
    return program ? address_space_place(host->space, program->start) : library;
}

static void *attach(RuntimeHost *host)
{
    Placement place = find_module(host);
    Module *module = place.module;
    V8Layout layout;
    if (!v8_is_in(module))
        return NULL;
    if (host->process->arch != &arch_x86_64 || !v8_layout_find(module, &layout)) {
        profile_add_note(host->profile,
                         "%s is not Node " NODE_VERSIONS
                         " for x86-64, so JavaScript's functions have names only from a perf map.",
                         module_path(module));
        return NULL;
    }
    V8 *v8 = g_new(V8, 1);
    *v8 = (V8){
        .host = host,
        .place = place,
        .layout = layout,
        .has_symbol_table = elf_file_section(module_file(module), ".symtab", NULL) != NULL,
        .directory = runtime_working_directory(host),
        .started_at = runtime_start_time(host),
        .memory = read_cache_new(host->process, host->space),
        .scripts = v8_scripts_new(),
        .functions = v8_functions_new(),
        .functions_by_bytecode = g_hash_table_new(NULL, NULL),
        .symbols = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .code = v8_code_cache_new(),
    };
    return v8;
}

static void free_v8(void *data)
{
    V8 *v8 = data;
    v8_code_cache_free(v8->code);
    g_hash_table_unref(v8->symbols);
    g_hash_table_unref(v8->functions_by_bytecode);
    g_hash_table_unref(v8->functions);
    g_hash_table_unref(v8->scripts);
    read_cache_free(v8->memory);
    g_free(v8->directory);
    g_free(v8);
}

/* The thread that runs JavaScript collects its own garbage, with the help of others. */
static void inspect(void *v8, Task *task, const GArray *frames, RuntimeThreadState *state)
{
    state->is_in_same_turn = task->tid == task->process->pid &&
                             task == process_task(task->process, task->tid) &&
                             v8_loop_is_in_same_turn(v8);
    Collection generation = COLLECTION_SOME;
    for (unsigned i = 0; i < frames->len && !g_array_index(frames, RuntimeFrame, i).code; i++) {
        const RuntimeFrame *frame = &g_array_index(frames, RuntimeFrame, i);
        const V8Symbol *symbol = v8_symbol_at(v8, frame->module, frame->module_address);
        generation = symbol->generation ? symbol->generation : generation;
        if (symbol->collects)
            state->collection = generation;
    }
}

const RuntimeClass v8_runtime = {
    .attach = attach,
    .free = free_v8,
    .inspect = inspect,
    .attaches_at_load = true,
    .compiles = true,
    .unnamed_code_advice = "WebAssembly has names only if node is started with --perf-basic-prof.",
};
