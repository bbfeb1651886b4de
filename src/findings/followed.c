/*
 * A wait that has lasted, followed to its cause. The finding is about the last thread of the target
 * on that way, and the threads before it are its consequences. It is "Blocked", which states the
 * facts and raises no alarm, unless the process at the end cannot make progress either.
 */
#include "analysis/descriptions.h"
#include "base/pids.h"
#include "findings/roles.h"
#include "findings/stuck.h"
#include "findings/wait_text.h"

/* Ranks, on the scale of shares. A stuck thread matters more than what the others do. */
#define STUCK_RANK 3.5
#define WAITING_RANK 1.0
/* Beside threads that work, a wait of some other kind of thread is usually by design. */
#define BACKGROUND_RANK 0.06

/* The last node on the way from `first`, before it ends or repeats. */
static const WaitNode *end_of_chain(const WaitNode *first)
{
    g_autoptr(GHashTable) visited = g_hash_table_new(NULL, NULL);
    const WaitNode *node = first;
    while (g_hash_table_add(visited, (void *)node) && node->next &&
           !g_hash_table_contains(visited, node->next))
        node = node->next;
    return node;
}

static bool is_at_prompt(const WaitNode *node)
{
    return node->channel && node->role == ROLE_AWAITS_WORK &&
           g_str_equal(node->channel->name, "/dev/tty");
}

static bool has_waiter(const WaitNode *node, Role role)
{
    for (const WaitNode *waiter = node->first_waiter; waiter; waiter = waiter->next_waiter)
        if (waiter->role == role && waiter->is_still && !waiter->is_reported)
            return true;
    return false;
}

/* Whether threads wait for a lock whose holder waits for another that `node` holds. */
static bool ends_chain_of_locks(const WaitNode *node)
{
    for (const WaitNode *waiter = node->first_waiter; waiter; waiter = waiter->next_waiter)
        if (waiter->role == ROLE_LOCK && waiter->is_still && !waiter->is_reported &&
            (waiter->initializer || has_waiter(waiter, ROLE_LOCK)))
            return true;
    return false;
}

static bool has_lasted(const WaitNode *node)
{
    int64_t look_ns = node->process->report->profile->duration_ns;
    return node->is_still ||
           (node->is_steady && wait_node_age_ns(node) >= CLAMP(look_ns, MIN_WAIT_NS, LONG_WAIT_NS));
}

/* A supervisor whose child is idle is idle itself. */
static bool supervises_idle_child(const WaitNode *node)
{
    const WaitNode *end = end_of_chain(node);
    while (node != end && node->role == ROLE_CHILD)
        node = node->next;
    return node == end && !end->process->alarm && end->role == ROLE_AWAITS_WORK && end->channel &&
           end->channel->kind == CHANNEL_LISTENER;
}

/* Processes that read from each other are idle, as is the reader of an idle worker's results. */
static bool reads_from_idle_process(const WaitNode *node)
{
    const WaitNode *end = end_of_chain(node);
    if (end->process->alarm || end == node)
        return end->next == node;
    return end->next || end->process == node->process ||
           (end->role == ROLE_PARKED && !wait_node_is_main(node) && !has_waiter(node, ROLE_LOCK));
}

/* Whether the node's own wait is worth a finding. */
static bool is_cause(const WaitNode *node)
{
    /* A poll or a wait for a child has no other finding, even if it ends again and again. */
    bool is_poll = node->is_steady && sample_awaits_work(node->sample);
    bool is_poll_with_peer = is_poll && node->next;
    switch (node->role) {
    case ROLE_ANSWER:
        return has_lasted(node) || is_poll;
    case ROLE_OUTPUT:
    case ROLE_KERNEL:
    case ROLE_BARRIER:
        return has_lasted(node);
    case ROLE_NAMED_LOCK:
        return node->is_steady;
    case ROLE_LOCK:
        return node->is_still && (node->next || node->sample->wait->kind == WAIT_FILE_LOCK);
    case ROLE_INPUT:
        return (node->is_still || is_poll_with_peer) && !reads_from_idle_process(node);
    case ROLE_CHILD:
        return (node->is_still || is_poll_with_peer) && !supervises_idle_child(node);
    case ROLE_FUTURE:
        return node->is_still && !wait_node_is_main(node);
    default:
        return ends_chain_of_locks(node) || (is_at_prompt(node) && node->is_still) ||
               (node->role == ROLE_PARKED && node->is_still && has_waiter(node, ROLE_FUTURE));
    }
}

/* As when a daemon has inherited a script's pipe. The holder's own wait gets no finding. */
static bool reads_from_resting_process(const WaitNode *node)
{
    return node->role == ROLE_INPUT && node->next->process != node->process &&
           node->next->is_still && !node->next->next && !role_is_mid_work(node->next->role) &&
           !is_cause(node->next);
}

/* A child that nothing waits for must be clearly held up to be worth a finding. */
static bool is_subject(const FindingContext *context, const WaitNode *node)
{
    if (node->process->is_child)
        return !node->is_reported && !node->process->finding && !node->first_waiter &&
               is_cause(node) &&
               (node->role == ROLE_NAMED_LOCK || node->role == ROLE_OUTPUT ||
                node->role == ROLE_LOCK ||
                (node->role == ROLE_ANSWER && channel_awaits_answer(node->channel)));
    bool ends_in_target = !node->next || node->next->process->is_peer ||
                          (node->channel && node->next->process == node->process) ||
                          node->next->is_reported || reads_from_resting_process(node);
    return stuck_is_open(context, node) && ends_in_target && is_cause(node);
}

/* Whether all the reader's threads have long been at rest, with no timeout and at no terminal. */
static bool has_given_up_reading(const WaitNode *writer)
{
    const WaitNode *reader = writer->next;
    if (writer->role != ROLE_OUTPUT || !reader || wait_node_age_ns(writer) < LONG_WAIT_NS)
        return false;
    for (unsigned i = 0; i < reader->process->nodes->len; i++) {
        const WaitNode *node = reader->process->nodes->pdata[i];
        bool is_at_terminal = node->channel && node->channel->kind == CHANNEL_TERMINAL;
        bool is_at_rest =
            node->role == ROLE_PARKED || node->role == ROLE_JOIN || node->role == ROLE_AWAITS_WORK;
        if (node->asleep_ns < LONG_WAIT_NS || !is_at_rest || is_at_terminal ||
            node->sample->wait->timed)
            return false;
    }
    return true;
}

/* Whether the process has an alarm, and no thread outside it that may be at work for the waiter. */
static bool is_wholly_stuck(const WaitProcess *process, const WaitNode *waiter)
{
    for (unsigned i = 0; process->alarm && i < process->nodes->len; i++) {
        const WaitNode *node = process->nodes->pdata[i];
        bool is_aside =
            role_is_at_rest(node->role) ||
            (node->role == ROLE_TIMER && (!node->is_still || waiter->role != ROLE_ANSWER));
        if (!is_aside && !pids_contain(process->alarm->tids, node->thread->tid) &&
            !pids_contain(process->alarm->behind, node->thread->tid))
            return false;
    }
    return process->alarm != NULL;
}

/* The first node on the way from `subject` that is in another process that is stuck; or NULL. */
static const WaitNode *first_stuck_peer(const WaitNode *subject)
{
    const WaitNode *end = end_of_chain(subject);
    for (const WaitNode *node = subject; node != end; node = node->next)
        if (node->next->process != subject->process && is_wholly_stuck(node->next->process, node))
            return node->next;
    return NULL;
}

static const char *kind_of(const WaitNode *subject, const WaitNode *end)
{
    if (end == first_stuck_peer(subject))
        return end->process->alarm->kind;
    if (ends_chain_of_locks(subject) && subject->role <= ROLE_WORKING && !subject->next)
        return "contention";
    for (const WaitNode *node = subject; node != end; node = node->next)
        if (has_given_up_reading(node))
            return "hang";
    return "blocked";
}

static void append_alarm(GString *text, const WaitProcess *process)
{
    const WaitNode *any = process->nodes->pdata[0];
    g_autofree char *name =
        describe_with_command(any->sample->program, any->sample->command, MAX_TYPE_WIDTH);
    g_string_append_printf(text, "in %s %d (%s): %s", process->is_child ? "its child" : "process",
                           process->pid, name, process->alarm->text);
}

static void append_next_step(GString *text, const WaitNode *subject, const WaitNode *end)
{
    unsigned count;
    const Holder *holders = wait_node_holders(end, &count);
    if (end->channel && end->channel->kind == CHANNEL_TERMINAL)
        g_string_append(text, " Look there for a prompt or a pager.");
    else if (end->role == ROLE_NAMED_LOCK)
        g_string_append(
            text,
            " That is probably one of the program's own locks, so ask the program who holds it.");
    else if (end->role == ROLE_ANSWER && count == 0)
        g_string_append(text, " If that is too long, check that server and the network to it.");
    else if (count > 0 && !end->next && holders[0].pid != subject->thread->pid)
        g_string_append_printf(text, " To see why, run `stackshot -p %d`.", holders[0].pid);
    else if (end->process->is_child && end->role == ROLE_WORKING)
        g_string_append(text, " Add --children to see where that time goes.");
    else if (subject->role == ROLE_ANSWER && end == subject->next && end->role == ROLE_AWAITS_WORK)
        g_string_append_printf(
            text,
            " That is normal for a long poll or a heartbeat. Otherwise, run `stackshot -p %d`.",
            end->thread->pid);
    else if (end->process->is_peer)
        g_string_append_printf(text, " For its stacks, run `stackshot -p %d`.", end->thread->pid);
    else if (end->sample->state == THREAD_DISK)
        g_string_append(text, " Check that device or file server, and `dmesg`.");
    else if (has_waiter(end, ROLE_LOCK))
        g_string_append(text, " Do that outside the lock.");
    else if (end->role == ROLE_FUTURE || end->role == ROLE_PARKED || end->role == ROLE_BARRIER)
        g_string_append(text, " If that is too long, find the thread that should wake it.");
}

static bool shares_pool_with_worker(const WaitNode *subject)
{
    const Function *entry = stuck_thread_entry(subject);
    for (unsigned i = 0; entry && i < subject->process->nodes->len; i++) {
        const WaitNode *other = subject->process->nodes->pdata[i];
        if (other->role == ROLE_WORKING && stuck_thread_entry(other) == entry)
            return true;
    }
    return false;
}

static double rank_of(const FindingContext *context, const WaitNode *subject)
{
    bool others_work = false;
    for (unsigned i = 0; i < context->graph->processes->len; i++) {
        const WaitProcess *process = context->graph->processes->pdata[i];
        others_work |= !process->is_peer && wait_process_count(process, ROLE_WORKING) > 0;
    }
    bool is_request = subject->role > ROLE_ANSWER || subject->role == ROLE_LOCK ||
                      (subject->role == ROLE_ANSWER &&
                       (channel_awaits_answer(subject->channel) || subject->channel->quiet_ns < 0));
    if (has_waiter(subject, ROLE_LOCK) ||
        (is_request && has_lasted(subject) && shares_pool_with_worker(subject)))
        return STUCK_RANK;
    return (others_work ? BACKGROUND_RANK : WAITING_RANK) * (is_request ? 1 : 0.5);
}

static void report_group(FindingContext *context, const GPtrArray *members)
{
    const WaitNode *subject = members->pdata[0];
    g_autoptr(GPtrArray) behind = stuck_behind(context, members);
    GString *text = g_string_new(subject->process->is_child ? "its child " : "");
    append_node(text, subject);
    append_others_at_line(text, members);
    g_string_append_c(text, '.');
    const WaitNode *stuck_peer = first_stuck_peer(subject);
    const WaitNode *end = append_chain(text, subject, stuck_peer);
    if (stuck_peer) {
        g_autofree char *way = g_string_free(text, false);
        text = g_string_new(NULL);
        append_alarm(text, end->process);
        g_string_append_printf(text, " Waiting for that process, %s", way);
    } else {
        if (end->process->alarm && end->process != subject->process)
            g_string_append_printf(text, " Other threads of that process are in a %s.",
                                   end->process->alarm->kind);
        append_next_step(text, subject, end);
    }
    append_behind(text, behind);
    double rank = rank_of(context, subject);
    Finding *finding = stuck_add(context, kind_of(subject, end), members, behind, text);
    if (!finding_is_alarm(finding))
        finding->rank = rank * (1 + 0.1 * finding->share.value +
                                0.01 * (behind->len > 0 || wait_node_is_main(subject)));
    for (const WaitNode *node = subject; node != end; node = node->next)
        node->next->process->finding =
            node->next->process->finding ? node->next->process->finding : finding;
}

static int by_cause(const void *left, const void *right)
{
    const GPtrArray *a = *(void *const *)left, *b = *(void *const *)right;
    const WaitNode *first = a->pdata[0], *second = b->pdata[0];
    if (first->process->is_peer != second->process->is_peer)
        return first->process->is_peer - second->process->is_peer;
    return first->role != second->role ? (int)second->role - (int)first->role
                                       : (int)b->len - (int)a->len;
}

/* Returns a new array of groups of subjects that wait alike. Each starts with its longest wait. */
static GPtrArray *group_subjects(const FindingContext *context)
{
    GPtrArray *groups = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (unsigned i = 0; i < context->graph->nodes->len; i++) {
        WaitNode *node = context->graph->nodes->pdata[i];
        if (!is_subject(context, node))
            continue;
        g_autofree char *wait = wait_node_key(node);
        char *key = g_strdup_printf("%s %p", wait,
                                    node->next ? (const void *)node->next->process->alarm : NULL);
        GPtrArray *group = g_hash_table_lookup(by_key, key);
        if (!group)
            g_ptr_array_add(groups, group = g_ptr_array_new());
        g_hash_table_insert(by_key, key, group);
        g_ptr_array_add(group, node);
        if (wait_node_age_ns(node) > wait_node_age_ns(group->pdata[0])) {
            group->pdata[group->len - 1] = group->pdata[0];
            group->pdata[0] = node;
        }
    }
    g_ptr_array_sort(groups, by_cause);
    return groups;
}

/* A shell's job that was stopped with Ctrl-Z is no fault, but a server's worker is. */
static bool is_stopped_job(const WaitProcess *child)
{
    return !wait_process_is_server(child) && wait_process_count(child, ROLE_STOPPED) > 0;
}

/* A child that hangs matters even if its parent does not wait for it. */
static void find_hung_children(FindingContext *context)
{
    const GPtrArray *processes = context->graph->processes;
    for (unsigned i = 0; i < processes->len && context->findings->len < MAX_FINDINGS; i++) {
        const WaitProcess *child = processes->pdata[i];
        if (!child->is_child || !child->alarm || child->finding || is_stopped_job(child))
            continue;
        GString *text = g_string_new(NULL);
        append_alarm(text, child);
        stuck_add(context, child->alarm->kind, child->nodes, NULL, text);
    }
}

void find_followed_waits(FindingContext *context)
{
    if (context->profile->target_ended)
        return;
    g_autoptr(GPtrArray) groups = group_subjects(context);
    for (unsigned i = 0; i < MIN(groups->len, 2U * MAX_FINDINGS); i++) {
        const GPtrArray *group = groups->pdata[i];
        if (is_subject(context, group->pdata[0]))
            report_group(context, group);
    }
    const WaitNode *main_thread = wait_graph_find_thread(context->graph, context->profile->pid);
    if (main_thread && report_includes(context->report, main_thread->thread, main_thread->sample))
        find_hung_children(context);
}
