#include "analysis/services.h"

#include "analysis/stack_search.h"

/* Java 8 does not name these threads, and a stripped VM does not name their functions. */
static const struct {
    const char *thread, *function;
    VmService service;
} kinds[] = {
    {"C? Compiler*", "CompileBroker::compiler_thread_loop", SERVICE_COMPILER},
    {"GC Thread*", "GCTaskThread::run", SERVICE_COLLECTOR},
    {"G1 *", "ConcurrentGCThread::run", SERVICE_COLLECTOR},
    {"Z*", "GangWorker::loop", SERVICE_COLLECTOR},
    {"Shenandoah*", "ConcurrentMarkThread::run", SERVICE_COLLECTOR},
    {NULL, "v8::internal::compiler::", SERVICE_COMPILER},
    {NULL, "v8::internal::maglev::", SERVICE_COMPILER},
    {NULL, "v8::internal::wasm::", SERVICE_COMPILER},
    {NULL, "v8::internal::OptimizingCompile", SERVICE_COMPILER},
    {NULL, "v8::internal::ConcurrentMarking", SERVICE_COLLECTOR},
    {NULL, "v8::internal::Scavenger", SERVICE_COLLECTOR},
    {NULL, "v8::internal::Sweeper", SERVICE_COLLECTOR},
    {NULL, "v8::internal::ArrayBufferSweeper", SERVICE_COLLECTOR},
    {NULL, "v8::internal::PageEvacuationJob", SERVICE_COLLECTOR},
    {NULL, "v8::internal::PointersUpdatingJob", SERVICE_COLLECTOR},
};

bool sample_is_v8_worker(const Sample *sample)
{
    const Function *entry = sample_thread_entry(sample);
    return entry &&
           g_str_has_prefix(entry->name, "node::(anonymous namespace)::PlatformWorkerThread");
}

static bool runs_only_vm(const Sample *sample)
{
    const Function *entry = sample_thread_entry(sample);
    const char *module = entry ? function_module_name(entry) : NULL;
    if (!module || !g_str_has_prefix(module, "libjvm.so"))
        return sample_is_v8_worker(sample);
    /* In a JVM that cannot be read, Java's code is in no file, or has its name from a perf map. */
    for (const Stack *stack = sample->stack; stack; stack = stack->caller)
        if (!stack->location->module || g_str_has_prefix(stack->location->module, "[jit"))
            return false;
    return true;
}

VmService sample_vm_service(const Sample *sample)
{
    if (!runs_only_vm(sample))
        return SERVICE_NONE;
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if ((kinds[i].thread && g_pattern_match_simple(kinds[i].thread, sample->thread_name)) ||
            sample_is_in(sample, kinds[i].function))
            return kinds[i].service;
    return sample->collection >= COLLECTION_SOME ? SERVICE_COLLECTOR : SERVICE_OTHER;
}

bool thread_is_vm_service(const Thread *thread)
{
    bool has_stack = false;
    for (unsigned i = 0; i < thread->spans->len; i++) {
        const Sample *sample = g_array_index(thread->spans, Span, i).sample;
        if (sample->stack_end == STACK_COMPLETE && !runs_only_vm(sample))
            return false;
        has_stack |= sample->stack_end == STACK_COMPLETE;
    }
    return has_stack;
}
