#include "findings/java_pools.h"

#include "analysis/java.h"
#include "analysis/node.h"
#include "analysis/services.h"
#include "profile/java_names.h"

static bool is_in_users_code(const WaitNode *node)
{
    const Frame *frame = wait_node_site(node).frame;
    return frame && frame_is_java(frame) && !java_name_is_jdk(frame->function->name) &&
           !sample_awaits_java_task(node->sample);
}

bool java_pools_are_idle(const WaitProcess *process)
{
    bool has_pool = false;
    for (unsigned i = 0; i < process->nodes->len; i++) {
        const WaitNode *node = process->nodes->pdata[i];
        has_pool |= sample_awaits_java_task(node->sample) &&
                    !g_str_has_prefix(node->sample->thread_name, "process reaper");
        if (node->role != ROLE_TIMER && is_in_users_code(node))
            return false;
    }
    return has_pool;
}

bool java_has_virtual_threads(const WaitProcess *process)
{
    return g_ptr_array_find_with_equal_func(process->report->profile->notes, VIRTUAL_THREADS_NOTE,
                                            g_str_equal, NULL);
}

/* Only a FutureTask has an object, and a holder once it has started. */
static bool awaits_unstarted_task(const WaitNode *node)
{
    const Wait *wait = node->sample->wait;
    return node->role == ROLE_FUTURE && node->is_still && wait->object && wait->holder_count == 0 &&
           !wait->timed && sample_is_java(node->sample);
}

/* A scheduled executor's worker waits with a timeout for a task whose time has not come. */
static bool may_start_task(const WaitNode *node)
{
    if (!sample_is_java(node->sample) ||
        (node->role == ROLE_FUTURE &&
         (awaits_unstarted_task(node) || !sample_is_in_executor(node->sample))))
        return false;
    return role_is_mid_work(node->role) ||
           (sample_is_in_executor(node->sample) && !sample_awaits_java_task(node->sample)) ||
           (sample_is_in(node->sample, "java.util.concurrent.ScheduledThreadPoolExecutor") &&
            node->sample->wait && node->sample->wait->timed);
}

GPtrArray *java_starved_workers(const WaitProcess *process)
{
    GPtrArray *workers = g_ptr_array_new();
    for (unsigned i = 0; i < process->nodes->len; i++) {
        WaitNode *node = process->nodes->pdata[i];
        if (awaits_unstarted_task(node) && sample_is_in_executor(node->sample) &&
            !node->is_reported)
            g_ptr_array_add(workers, node);
    }
    for (unsigned i = 0; workers->len > 0 && i < process->nodes->len; i++)
        if (may_start_task(process->nodes->pdata[i]) ||
            wait_node_is_in_unread_poll(process->nodes->pdata[i]))
            g_ptr_array_set_size(workers, 0);
    return workers;
}

/* The first thread only waits for the one that runs the VM. */
static bool is_launcher(const WaitNode *node)
{
    for (const Stack *stack = node->sample->stack; thread_is_main(node->thread) && stack;
         stack = stack->caller)
        if (stack->location->module && strstr(stack->location->module, "/libjli.so"))
            return true;
    return false;
}

bool node_is_vm_helper(const WaitNode *node)
{
    static const char *const names[] = {"Reference Handler", "Finalizer", "Common-Cleaner",
                                        "DestroyJavaVM", NULL};
    const Sample *sample = node->sample;
    return role_is_at_rest(node->role) &&
           (sample_vm_service(sample) || sample_is_node_helper(sample) ||
            g_strv_contains(names, sample->thread_name) || is_launcher(node));
}
