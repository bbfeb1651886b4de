#include "analysis/node.h"

#include "analysis/stack_search.h"
#include "profile/paths.h"

bool sample_is_javascript(const Sample *sample)
{
    return sample_has_runtime(sample, RUNTIME_V8);
}

bool sample_is_in_event_loop(const Sample *sample)
{
    return sample_is_in(sample, "uv_run") && sample_is_in(sample, "node::SpinEventLoop");
}

/* A thread that a program starts through libuv begins in the program's own function. */
bool sample_is_in_libuv_pool(const Sample *sample)
{
    const Function *entry = sample_thread_entry(sample);
    const char *module = entry ? function_module_name(entry) : NULL;
    return module && (g_str_has_prefix(module, "libuv.so") ||
                      (g_str_equal(entry->name, "worker") && module_is_node(module)));
}

bool sample_is_node_helper(const Sample *sample)
{
    const Function *entry = sample_thread_entry(sample);
    return entry && (g_str_has_prefix(entry->name, "node::inspector::") ||
                     g_str_has_prefix(entry->name, "node::WorkerThreadsTaskRunner::") ||
                     sample_is_in_libuv_pool(sample));
}
