#include "findings/trapped.h"

#include "analysis/sample_states.h"

/* For a WaitNode or a WaitProcess, the array of the nodes that it could wake. */
typedef GHashTable Dependents;

static void add_dependent(Dependents *dependents, const void *waker, WaitNode *node)
{
    GPtrArray *nodes = g_hash_table_lookup(dependents, waker);
    if (!nodes) {
        nodes = g_ptr_array_new();
        g_hash_table_insert(dependents, (void *)waker, nodes);
    }
    g_ptr_array_add(nodes, node);
}

/* A poll may have a timeout, and anyone may open a FIFO. */
static bool only_holders_can_end(const WaitNode *node)
{
    WaitKind kind = node->sample->wait->kind;
    if (kind == WAIT_PIPE || kind == WAIT_SOCKET)
        return node->channel && node->channel->kind != CHANNEL_FIFO &&
               !sample_is_in_poll(node->sample);
    return kind == WAIT_CHILD || kind == WAIT_JOIN || wait_kind_is_lock(kind);
}

/* Returns false if something outside the graph could end the wait. */
static bool add_wakers(const WaitGraph *graph, Dependents *dependents, WaitNode *node)
{
    const Wait *wait = node->sample->wait;
    if (!node->is_still || !wait || wait->timed || node->role == ROLE_STOPPED)
        return false;
    unsigned count;
    const Holder *holders = wait_node_holders(node, &count);
    if (count == 0) {
        add_dependent(dependents, node->process, node);
        return wait->is_private;
    }
    bool are_all_known = count < MAX_HOLDERS && only_holders_can_end(node);
    for (unsigned i = 0; are_all_known && i < count; i++) {
        const void *waker = holders[i].tid ? (void *)wait_graph_find_thread(graph, holders[i].tid)
                                           : (void *)wait_graph_find_process(graph, holders[i].pid);
        add_dependent(dependents, waker, node);
        are_all_known = waker != NULL;
    }
    return are_all_known;
}

static void release(Dependents *dependents, const void *waker, GPtrArray *movers)
{
    const GPtrArray *nodes = g_hash_table_lookup(dependents, waker);
    for (unsigned i = 0; nodes && i < nodes->len; i++) {
        WaitNode *node = nodes->pdata[i];
        if (node->is_trapped)
            g_ptr_array_add(movers, node);
        node->is_trapped = false;
    }
    g_hash_table_remove(dependents, waker);
}

void mark_trapped(WaitGraph *graph)
{
    g_autoptr(GHashTable) dependents =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GPtrArray) movers = g_ptr_array_new();
    for (unsigned i = 0; i < graph->nodes->len; i++) {
        WaitNode *node = graph->nodes->pdata[i];
        node->is_trapped = add_wakers(graph, dependents, node);
        if (node->is_present && !node->is_trapped)
            g_ptr_array_add(movers, node);
    }
    for (unsigned i = 0; i < movers->len; i++) {
        const WaitNode *mover = movers->pdata[i];
        release(dependents, mover, movers);
        release(dependents, mover->process, movers);
    }
}
