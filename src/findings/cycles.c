/*
 * A cycle of waits through pipes, sockets, file locks and children, such as a parent that waits for
 * a child that writes to its full pipe. It is a "Deadlock" if nothing could break it, and otherwise
 * a "Hang". deadlocks.c has the cycles of locks and joins.
 */
#include "findings/stuck.h"
#include "findings/wait_text.h"

/* Returns a new array of the cycle that the waits from `start` lead into; it may be empty. */
static GPtrArray *cycle_from(WaitNode *start, GHashTable *visited_from)
{
    WaitNode *node = start;
    for (; node && !g_hash_table_contains(visited_from, node); node = node->next)
        g_hash_table_insert(visited_from, node, start);
    GPtrArray *cycle = g_ptr_array_new();
    if (!node || g_hash_table_lookup(visited_from, node) != start)
        return cycle;
    for (WaitNode *member = node; cycle->len == 0 || member != node; member = member->next)
        g_ptr_array_add(cycle, member);
    return cycle;
}

typedef struct {
    unsigned outputs, children, inputs, file_locks, locks;
    bool is_trapped, is_long, is_reported;
    bool may_time_out; /* by SIGALRM, or by a socket's own time limit */
    bool may_be_idle;  /* a signal handler or a time limit may start the next exchange */
    bool has_unseen_holder;
    bool has_other_mover; /* a thread of one of its processes works or sleeps, and may read later */
} Cycle;

static bool has_other_mover(const WaitNode *member)
{
    for (unsigned i = 0; i < member->process->nodes->len; i++) {
        const WaitNode *node = member->process->nodes->pdata[i];
        if (node->role == ROLE_WORKING || node->role == ROLE_TIMER || node->role == ROLE_INPUT ||
            wait_node_is_in_unread_poll(node))
            return true;
    }
    return false;
}

static Cycle examine(const GPtrArray *members)
{
    Cycle cycle = {.is_trapped = true, .is_long = true};
    for (unsigned i = 0; i < members->len; i++) {
        const WaitNode *node = members->pdata[i];
        const ProcessEvidence *evidence = node->process->evidence;
        WaitKind kind = node->sample->wait->kind;
        cycle.outputs += node->role == ROLE_OUTPUT;
        cycle.children += node->role == ROLE_CHILD;
        cycle.inputs += node->role == ROLE_INPUT || node->role == ROLE_ANSWER;
        cycle.file_locks += kind == WAIT_FILE_LOCK;
        cycle.locks += node->role == ROLE_LOCK && kind != WAIT_FILE_LOCK;
        cycle.may_be_idle |= kind == WAIT_SOCKET || (node->role == ROLE_CHILD &&
                                                     wait_process_may_await_signals(node->process));
        cycle.has_unseen_holder |= node->channel && node->channel->may_have_more_peers;
        cycle.has_other_mover |= node->role == ROLE_OUTPUT && has_other_mover(node->next);
        cycle.is_trapped &= node->is_trapped;
        cycle.is_long &= wait_node_age_ns(node) >= LONG_WAIT_NS;
        cycle.is_reported |= node->is_reported;
        cycle.may_time_out |= !evidence || evidence->catches_alarm || kind == WAIT_SOCKET;
    }
    return cycle;
}

/*
 * Idle processes that read from each other form a cycle too, so one without a blocked write or lock
 * counts only if nothing could end it. A thread that reads its own pipe may await a signal handler.
 */
static bool is_hung(Cycle cycle, unsigned length)
{
    bool holds_up_work = cycle.outputs + cycle.file_locks > 0;
    if (cycle.is_trapped)
        return holds_up_work ||
               (!cycle.may_be_idle && length > 1 && cycle.children + cycle.inputs > 0);
    /* deadlocks.c leaves out a cycle of locks if one of the waits has a timeout. */
    bool is_of_locks = cycle.locks == length && length > 1;
    return cycle.is_long && cycle.inputs == 0 && !cycle.has_other_mover &&
           (holds_up_work || is_of_locks);
}

static const char *remedy(Cycle cycle, unsigned length)
{
    if (cycle.outputs > 0)
        return cycle.children ? " Read the child's output before waiting for it to end."
                              : " One side must read while it writes.";
    if (cycle.inputs > 0)
        return cycle.children ? " Close the child's input before waiting for it to end."
                              : " One side must write, flush or close first.";
    if (cycle.children > 0)
        return " Release the lock before starting the child, or do not take it again there.";
    return length > 1 ? " Take the locks in one order."
                      : " It holds that lock already, through another descriptor.";
}

static void report_cycle(FindingContext *context, GPtrArray *members, Cycle cycle)
{
    g_autoptr(GPtrArray) behind = stuck_behind(context, members);
    GString *text = g_string_new(NULL);
    append_node(text, members->pdata[0]);
    g_string_append_c(text, '.');
    append_chain(text, members->pdata[0], NULL);
    g_string_append_printf(text,
                           members->len > 1 ? " That wait is for %d, which closes the cycle."
                                            : " Only %d itself could end that.",
                           ((const WaitNode *)members->pdata[0])->thread->tid);
    g_string_append(text, remedy(cycle, members->len));
    append_behind(text, behind);
    stuck_add(context,
              cycle.is_trapped && !cycle.may_time_out && !cycle.has_unseen_holder ? "deadlock"
                                                                                  : "hang",
              members, behind, text);
}

void find_cycles(FindingContext *context)
{
    g_autoptr(GHashTable) visited_from = g_hash_table_new(NULL, NULL);
    const GPtrArray *nodes = context->graph->nodes;
    for (unsigned i = 0; i < nodes->len && context->findings->len < MAX_FINDINGS; i++) {
        WaitNode *start = nodes->pdata[i];
        if (!(stuck_is_open(context, start) || start->process->is_child) ||
            g_hash_table_contains(visited_from, start))
            continue;
        g_autoptr(GPtrArray) members = cycle_from(start, visited_from);
        Cycle cycle = examine(members);
        if (!cycle.is_reported && is_hung(cycle, members->len) &&
            (cycle.is_trapped || !context->profile->target_ended))
            report_cycle(context, members, cycle);
    }
}
