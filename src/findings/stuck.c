#include "findings/stuck.h"

#include "findings/java_pools.h"

bool stuck_is_open(const FindingContext *context, const WaitNode *node)
{
    return node->is_present && !node->is_reported && !node->process->is_peer &&
           report_includes(context->report, node->thread, node->sample);
}

GPtrArray *stuck_behind(const FindingContext *context, const GPtrArray *members)
{
    g_autoptr(GPtrArray) queue = g_ptr_array_new();
    g_autoptr(GHashTable) visited = g_hash_table_new(NULL, NULL);
    GPtrArray *behind = g_ptr_array_new();
    for (unsigned i = 0; i < members->len; i++)
        if (g_hash_table_add(visited, members->pdata[i]))
            g_ptr_array_add(queue, members->pdata[i]);
    for (unsigned i = 0; i < queue->len; i++) {
        const WaitNode *node = queue->pdata[i];
        for (WaitNode *waiter = node->first_waiter; waiter; waiter = waiter->next_waiter) {
            if (!g_hash_table_add(visited, waiter))
                continue;
            g_ptr_array_add(queue, waiter);
            if (stuck_is_open(context, waiter) && !node_is_vm_helper(waiter))
                g_ptr_array_add(behind, waiter);
        }
    }
    return behind;
}

/* Adds the node's spans in its present wait. `counted` gets only those of the busy threads. */
static void add_waits(const FindingContext *context, const WaitNode *node, SpanSet *all,
                      SpanSet *counted)
{
    g_autoptr(SpanSet) spans = report_thread_spans(context->report, node->thread);
    for (unsigned i = 0; i < spans->items->len; i++) {
        const ThreadSpan *item = span_set_at(spans, i);
        if (item->span.sample->stack != node->sample->stack)
            continue;
        span_set_add(all, *item);
        if (report_is_busy(context->report, node->thread))
            span_set_add(counted, *item);
    }
}

static void take_nodes(FindingContext *context, const GPtrArray *nodes, GArray *tids, SpanSet *all,
                       SpanSet *counted)
{
    for (unsigned i = 0; nodes && i < nodes->len; i++) {
        WaitNode *node = nodes->pdata[i];
        node->is_reported = true;
        if (node->process->is_peer)
            continue;
        g_array_append_val(tids, node->thread->tid);
        add_waits(context, node, all, counted);
    }
}

static void set_process_findings(const GPtrArray *nodes, Finding *finding)
{
    for (unsigned i = 0; nodes && i < nodes->len; i++) {
        WaitProcess *process = ((WaitNode *)nodes->pdata[i])->process;
        if (!process->finding || process->finding->rank < finding->rank)
            process->finding = finding;
    }
}

const char *stuck_title(const char *kind)
{
    return g_str_equal(kind, "deadlock")     ? "Deadlock"
           : g_str_equal(kind, "hang")       ? "Hang"
           : g_str_equal(kind, "contention") ? "Contention"
                                             : "Blocked";
}

Finding *stuck_add(FindingContext *context, const char *kind, const GPtrArray *members,
                   const GPtrArray *behind, GString *text)
{
    bool is_deadlock = g_str_equal(kind, "deadlock"), is_hang = g_str_equal(kind, "hang");
    g_autoptr(SpanSet) all = span_set_new(context->profile),
                       counted = span_set_new(context->profile);
    g_autoptr(GArray) tids = g_array_new(false, false, sizeof(pid_t));
    g_autoptr(GArray) tids_behind = g_array_new(false, false, sizeof(pid_t));
    take_nodes(context, members, tids, all, counted);
    take_nodes(context, behind, tids_behind, all, counted);
    Finding *finding = context_add(context, kind, stuck_title(kind), all, text);
    finding->share = context_share(context, counted);
    finding->rank = finding->share.value + (is_deadlock ? DEADLOCK_RANK : is_hang ? HANG_RANK : 0);
    g_array_append_vals(g_array_set_size(finding->tids, 0), tids->data, tids->len);
    g_array_append_vals(finding->behind, tids_behind->data, tids_behind->len);
    const WaitNode *first = members->len ? members->pdata[0] : NULL;
    if (first && !first->process->is_peer)
        finding->site = wait_node_site(first).frame;
    set_process_findings(members, finding);
    set_process_findings(behind, finding);
    context_claim(context, counted);
    return finding;
}

const Function *stuck_thread_entry(const WaitNode *node)
{
    g_autoptr(GArray) sites = user_sites(node->process->report->attribution, node->sample);
    return sites->len ? g_array_index(sites, Site, sites->len - 1).frame->function : NULL;
}
