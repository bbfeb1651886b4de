#include "findings/process_pools.h"

#include "analysis/interpreters.h"

#define POOL "multiprocessing/pool.py"

static bool is_in_pool(const WaitNode *node, const char *function)
{
    return sample_is_in_python(node->sample, POOL, function);
}

bool awaits_process_pool(const WaitNode *node)
{
    return node->role == ROLE_FUTURE && node->is_still && !node->sample->wait->timed &&
           (is_in_pool(node, "wait") || is_in_pool(node, "next"));
}

/* A pool's own threads also run the user's iterators and callbacks. */
static bool has_work_in_hand(const WaitNode *node)
{
    if (is_in_pool(node, "_handle_tasks"))
        return !node->is_still || !node->sample->wait ||
               g_strcmp0(node->sample->wait->function, "SimpleQueue.get") != 0 ||
               is_in_pool(node, "_guarded_task_generation");
    if (is_in_pool(node, "_handle_results"))
        return !node->is_still || is_in_pool(node, "_set");
    return is_in_pool(node, "worker"); /* of a ThreadPool */
}

static bool is_idle_worker(const WaitNode *main)
{
    g_autoptr(GPtrArray) frames = stack_frames(main->sample->stack);
    for (unsigned i = 1; i < frames->len; i++)
        if (frame_is_python(frames->pdata[i], POOL, "worker"))
            return main->is_still &&
                   frame_is_python(frames->pdata[i - 1], "multiprocessing/queues.py", "get");
    return false;
}

typedef struct {
    unsigned idle_workers;
    bool has_fork_server, has_full_list, has_other;
} Census;

static void count_peers(const WaitGraph *graph, pid_t pid, const Channel *channel, Census *census)
{
    census->has_full_list |= channel->peer_count == G_N_ELEMENTS(channel->peers);
    for (unsigned i = 0; i < channel->peer_count; i++) {
        const WaitNode *main = wait_graph_find_thread(graph, channel->peers[i].pid);
        if (channel->peers[i].pid == pid)
            continue;
        if (main && is_idle_worker(main))
            census->idle_workers++;
        else if (main && !is_in_pool(main, "worker") &&
                 sample_is_in_python(main->sample, "multiprocessing/forkserver.py", "main"))
            census->has_fork_server = true;
        else
            census->has_other = true;
    }
}

static const Channel *find_channel(const ProcessEvidence *evidence, int fd)
{
    for (unsigned i = 0; i < evidence->channels->len; i++)
        if (g_array_index(evidence->channels, Channel, i).fd == fd)
            return &g_array_index(evidence->channels, Channel, i);
    return NULL;
}

/*
 * One thread of a pool watches a pipe from each worker, and one that they share. A fork server
 * keeps the first kind itself, so that only the shared one names its workers.
 */
static void count_workers(const WaitGraph *graph, const WaitProcess *process, Census *census)
{
    const ProcessEvidence *evidence = process->evidence;
    for (unsigned i = 0; i < evidence->watch_lists->len; i++) {
        const WatchList *list = evidence->watch_lists->pdata[i];
        const WaitNode *node =
            list->tids->len ? wait_graph_find_thread(graph, g_array_index(list->tids, pid_t, 0))
                            : NULL;
        for (unsigned w = 0; node && is_in_pool(node, "_handle_workers") && w < list->watches->len;
             w++) {
            const Channel *channel =
                find_channel(evidence, g_array_index(list->watches, Watch, w).fd);
            if (channel && channel->unread == 0 && node->is_still)
                count_peers(graph, process->pid, channel, census);
            else
                census->has_other = true;
        }
    }
}

bool process_pools_are_idle(const WaitGraph *graph, const WaitProcess *process)
{
    if (!process->evidence || !process->evidence->is_complete)
        return false;
    for (unsigned i = 0; i < process->nodes->len; i++)
        if (has_work_in_hand(process->nodes->pdata[i]))
            return false;
    Census census = {0};
    count_workers(graph, process, &census);
    return census.idle_workers > 0 && !census.has_other &&
           !(census.has_fork_server && census.has_full_list);
}
