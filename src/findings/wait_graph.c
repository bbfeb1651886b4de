#include "findings/wait_graph.h"

#include "analysis/java.h"
#include "findings/lock_owners.h"
#include "findings/roles.h"
#include "findings/trapped.h"

#define STEADY_SHARE 0.8
#define USUAL_SHARE 0.5

static void process_free(void *data)
{
    g_ptr_array_unref(((WaitProcess *)data)->nodes);
    g_free(data);
}

/* Without the kernel's record of the sleep, the snapshots still give a lower bound. */
static int64_t asleep_at_end(const Profile *profile, const Thread *thread)
{
    unsigned last = profile->snapshots->len - 1;
    int64_t seen = profile_snapshot(profile, last)->time_ns -
                   profile_snapshot(profile, MIN(thread->last_ran_in, last))->time_ns;
    return MAX(MAX(profile_asleep_ns(profile, thread, last), seen), 0);
}

/* Sets the node's sample to the latest with its most common stack, and returns its share. */
static double choose_usual_sample(WaitNode *node)
{
    const GArray *spans = node->thread->spans;
    g_autoptr(GHashTable) counts = g_hash_table_new(NULL, NULL);
    unsigned most = 0, total = 0;
    for (unsigned i = 0; i < spans->len; i++) {
        const Span *span = &g_array_index(spans, Span, i);
        total += span->count;
        if (span->sample->state == THREAD_RUNNING)
            continue;
        void *key = (void *)span->sample->stack;
        unsigned count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, key)) + span->count;
        g_hash_table_insert(counts, key, GUINT_TO_POINTER(count));
        if (count >= most)
            node->sample = span->sample;
        most = MAX(most, count);
    }
    return total ? (double)most / total : 0;
}

static void describe_node(WaitNode *node, const Profile *profile)
{
    const Thread *thread = node->thread;
    const Sample *last = thread_sample_at(thread, profile->snapshots->len - 1);
    node->is_present = last != NULL;
    bool is_waiting = last && last->state != THREAD_RUNNING;
    node->sample = g_array_index(thread->spans, Span, thread->spans->len - 1).sample;
    node->asleep_ns = is_waiting ? asleep_at_end(profile, thread) : 0;
    node->is_still = node->asleep_ns >= LONG_WAIT_NS ||
                     (node->asleep_ns >= MIN_WAIT_NS && thread->last_ran_in == 0);
    double share = node->is_still ? 1 : choose_usual_sample(node);
    node->is_steady = is_waiting && share >= STEADY_SHARE && last->stack == node->sample->stack;
    if (share < USUAL_SHARE) {
        node->role = ROLE_WORKING;
        node->sample = last ? last : node->sample;
    }
}

static WaitProcess *process_for(WaitGraph *graph, const Report *report, const Thread *thread,
                                GHashTable *in_profile)
{
    void *key = thread_key(thread->part, thread->pid);
    WaitProcess *process = g_hash_table_lookup(in_profile, key);
    if (!process) {
        process = g_new(WaitProcess, 1);
        *process =
            (WaitProcess){.pid = thread->pid,
                          .report = report,
                          .coroutines = report_coroutines_of(report, thread->part, thread->pid),
                          .nodes = g_ptr_array_new(),
                          .is_peer = report->profile->is_peer && graph->peer_reports->len > 0};
        g_ptr_array_add(graph->processes, process);
        g_hash_table_insert(in_profile, key, process);
    }
    return process;
}

static void add_evidence(WaitGraph *graph, const Report *report)
{
    const Evidence *evidence = report->profile->evidence;
    for (unsigned i = 0; evidence && i < evidence->processes->len; i++) {
        const ProcessEvidence *found = evidence->processes->pdata[i];
        WaitProcess *process = wait_graph_find_process(graph, found->pid);
        if (process && process->report == report)
            process->evidence = found;
    }
    for (unsigned i = 0; evidence && i < evidence->wakeups->len; i++) {
        const Wakeups *wakeups = &g_array_index(evidence->wakeups, Wakeups, i);
        WaitNode *node = wait_graph_find_thread(graph, wakeups->tid);
        if (node)
            node->wakeups = wakeups->count;
    }
}

static void add_report(WaitGraph *graph, const Report *report)
{
    const Profile *profile = report->profile;
    g_autoptr(GHashTable) in_profile = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < profile->threads->len; i++) {
        const Thread *thread = profile->threads->pdata[i];
        WaitNode *node = g_new(WaitNode, 1);
        *node =
            (WaitNode){.thread = thread, .process = process_for(graph, report, thread, in_profile)};
        describe_node(node, profile);
        g_ptr_array_add(graph->nodes, node);
        g_hash_table_insert(graph->by_thread, (void *)thread, node);
        if (!node->is_present)
            continue;
        g_ptr_array_add(node->process->nodes, node);
        g_hash_table_insert(graph->by_tid, GINT_TO_POINTER(thread->tid), node);
        g_hash_table_insert(graph->by_pid, GINT_TO_POINTER(thread->pid), node->process);
    }
    add_evidence(graph, report);
}

static void add_peer(WaitGraph *graph, const Report *target, const Profile *peer)
{
    if (wait_graph_find_process(graph, peer->pid))
        return;
    Report *report = report_new(peer, (ReportOptions){.library = target->options.library});
    GPtrArray *findings = report_findings(report);
    g_ptr_array_add(graph->peer_reports, report);
    g_ptr_array_add(graph->peer_findings, findings);
    add_report(graph, report);
    WaitProcess *process = wait_graph_find_process(graph, peer->pid);
    if (process && findings->len > 0 && finding_is_alarm(findings->pdata[0]))
        process->alarm = findings->pdata[0];
}

static void mark_children(WaitGraph *graph)
{
    for (unsigned p = 0; p < graph->processes->len; p++) {
        const WaitProcess *parent = graph->processes->pdata[p];
        const GArray *children =
            parent->evidence && !parent->is_peer ? parent->evidence->children : NULL;
        for (unsigned i = 0; children && i < children->len; i++) {
            WaitProcess *child = wait_graph_find_process(graph, g_array_index(children, pid_t, i));
            if (child && child->is_peer)
                child->is_child = true;
        }
    }
}

static bool waits_for_process(const WaitNode *node, pid_t pid)
{
    unsigned count;
    const Holder *holders = wait_node_holders(node, &count);
    for (unsigned i = 0; i < count; i++)
        if (holders[i].pid == pid)
            return true;
    return false;
}

/*
 * A thread that waits for the waiter's process says most, since that may be a cycle. A thread that
 * only sleeps says little unless it is the main one, since it is usually a timer.
 */
static int interest(const WaitNode *node, const WaitNode *waiter)
{
    bool is_main = wait_node_is_main(node);
    Role role =
        node->role == ROLE_TIMER && !is_main && node->wakeups > 0 ? ROLE_UNKNOWN : node->role;
    bool waits_back = waiter && node->is_still && role != ROLE_INPUT &&
                      waits_for_process(node, waiter->thread->pid);
    int level =
        (int)role + (waits_back ? ROLE_STOPPED : 0) + (node->process->alarm ? 2 * ROLE_STOPPED : 0);
    return 2 * level + is_main;
}

WaitNode *wait_process_speaker(const WaitProcess *process, const WaitNode *waiter)
{
    WaitNode *best = NULL;
    for (unsigned i = 0; i < process->nodes->len; i++) {
        WaitNode *node = process->nodes->pdata[i];
        if (!best || interest(node, waiter) > interest(best, waiter))
            best = node;
    }
    return best;
}

/* `known` remembers each answer, since a thousand threads may wait for one large process. */
static WaitNode *speaker_for(const WaitProcess *process, const WaitNode *waiter, GHashTable *known)
{
    void *key = thread_key((unsigned)process->pid, waiter->thread->pid);
    if (!g_hash_table_contains(known, key))
        g_hash_table_insert(known, key, wait_process_speaker(process, waiter));
    return g_hash_table_lookup(known, key);
}

/* While the wait can still end, a holder that only waits for a child is not the one to end it. */
static int holder_interest(const WaitNode *holder, const WaitNode *waiter)
{
    bool is_shell = holder->role == ROLE_CHILD && waiter->role != ROLE_CHILD && waiter->channel;
    return waiter->is_trapped ? interest(holder, waiter) : is_shell ? -1 : interest(holder, NULL);
}

static WaitNode *find_next(const WaitGraph *graph, const WaitNode *node, GHashTable *known)
{
    unsigned count;
    const Holder *holders = wait_node_holders(node, &count);
    WaitNode *best = node->initializer, *own = NULL;
    bool is_descriptor = node->channel || (count > 0 && node->sample->wait->kind == WAIT_FILE_LOCK);
    for (unsigned i = 0; i < count; i++) {
        const WaitProcess *process = wait_graph_find_process(graph, holders[i].pid);
        WaitNode *other = holders[i].tid ? wait_graph_find_thread(graph, holders[i].tid)
                          : process      ? speaker_for(process, node, known)
                                         : NULL;
        /* Parent and child often both keep a pipe's other end, or a locked file, open. */
        if (other && is_descriptor && other->process == node->process)
            own = other;
        else if (other && (!best || holder_interest(other, node) > holder_interest(best, node)))
            best = other;
    }
    return best || count > 1 ? best : own;
}

WaitGraph *wait_graph_new(const Report *report)
{
    WaitGraph *graph = g_new(WaitGraph, 1);
    *graph = (WaitGraph){
        .nodes = g_ptr_array_new_with_free_func(g_free),
        .processes = g_ptr_array_new_with_free_func(process_free),
        .by_tid = g_hash_table_new(NULL, NULL),
        .by_pid = g_hash_table_new(NULL, NULL),
        .by_thread = g_hash_table_new(NULL, NULL),
        .peer_reports = g_ptr_array_new_with_free_func((GDestroyNotify)report_free),
        .peer_findings = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref),
    };
    add_report(graph, report);
    const Evidence *evidence = report->profile->evidence;
    for (unsigned i = 0; evidence && i < evidence->peers->len; i++)
        add_peer(graph, report, evidence->peers->pdata[i]);
    mark_children(graph);
    assign_roles(graph);
    find_initializers(graph);
    mark_trapped(graph);
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
    for (unsigned i = graph->nodes->len; i > 0; i--) {
        WaitNode *node = graph->nodes->pdata[i - 1];
        node->next = node->is_steady ? find_next(graph, node, known) : NULL;
        if (node->next) {
            node->next_waiter = node->next->first_waiter;
            node->next->first_waiter = node;
        }
    }
    return graph;
}

void wait_graph_free(WaitGraph *graph)
{
    g_ptr_array_unref(graph->nodes);
    g_ptr_array_unref(graph->processes);
    g_hash_table_unref(graph->by_tid);
    g_hash_table_unref(graph->by_pid);
    g_hash_table_unref(graph->by_thread);
    g_ptr_array_unref(graph->peer_findings);
    g_ptr_array_unref(graph->peer_reports);
    g_free(graph);
}

WaitNode *wait_graph_node(const WaitGraph *graph, const Thread *thread)
{
    return g_hash_table_lookup(graph->by_thread, thread);
}

WaitNode *wait_graph_find_thread(const WaitGraph *graph, pid_t tid)
{
    return g_hash_table_lookup(graph->by_tid, GINT_TO_POINTER(tid));
}

WaitProcess *wait_graph_find_process(const WaitGraph *graph, pid_t pid)
{
    return g_hash_table_lookup(graph->by_pid, GINT_TO_POINTER(pid));
}

const Holder *wait_node_holders(const WaitNode *node, unsigned *count)
{
    const Wait *wait = node->sample->wait;
    bool depends = wait && node->role != ROLE_WORKING && node->role != ROLE_AWAITS_WORK &&
                   node->role != ROLE_PARKED;
    if (depends && node->channel && node->channel->peer_count > 0) {
        *count = node->channel->peer_count;
        return node->channel->peers;
    }
    *count = depends ? wait->holder_count : 0;
    return depends ? wait->holders : NULL;
}

bool wait_node_is_main(const WaitNode *node)
{
    return thread_is_main(node->thread) ||
           (g_str_equal(node->sample->thread_name, "main") && sample_is_java(node->sample));
}

bool wait_node_is_in_unread_poll(const WaitNode *node)
{
    return node->role == ROLE_UNKNOWN && !node->process->evidence && node->sample->wait;
}

Site wait_node_site(const WaitNode *node)
{
    return node->lock_caller ? (Site){.frame = node->lock_caller}
                             : blamed_site(node->process->report->attribution, node->sample);
}

int64_t wait_node_age_ns(const WaitNode *node)
{
    bool is_timed_by_traffic = node->channel && node->channel->quiet_ns >= 0 &&
                               (node->role == ROLE_ANSWER || node->role == ROLE_OUTPUT);
    return is_timed_by_traffic ? node->channel->quiet_ns : node->asleep_ns;
}

unsigned wait_process_count(const WaitProcess *process, Role role)
{
    unsigned count = 0;
    for (unsigned i = 0; i < process->nodes->len; i++)
        count += ((const WaitNode *)process->nodes->pdata[i])->role == role;
    return count;
}

bool wait_process_may_await_signals(const WaitProcess *process)
{
    return process->evidence ? process->evidence->awaits_signals
                             : !process->report->profile->target_ended;
}

bool wait_process_is_server(const WaitProcess *process)
{
    const GArray *channels = process->evidence ? process->evidence->channels : NULL;
    for (unsigned i = 0; channels && i < channels->len; i++)
        if (g_array_index(channels, Channel, i).kind == CHANNEL_LISTENER ||
            g_array_index(channels, Channel, i).kind == CHANNEL_ACCEPTED)
            return true;
    return false;
}
