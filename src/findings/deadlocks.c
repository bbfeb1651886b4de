/*
 * The finding "Deadlock": a cycle in the wait-for graph, or a wait for a lock that can never be
 * obtained. Such a wait never ends, so only each thread's last wait is examined.
 */
#include <string.h>

#include "analysis/descriptions.h"
#include "analysis/text.h"
#include "findings/lock_owners.h"
#include "findings/stuck.h"

enum {
    MAX_LISTED_MEMBERS = 6,
    MAX_LISTED_BEHIND = 3,
    MAX_DEADLOCKS = 3,
};

/* A waiting thread in the wait-for graph. */
typedef struct Node {
    const Thread *thread;
    const Sample *sample;            /* that of `last_span` */
    pid_t owner;                     /* the thread that it waits for; 0 if unknown */
    unsigned last_span;              /* the index of the last span in which it waits */
    unsigned first_span;             /* the index of the span in which this wait began */
    struct Node *next;               /* the thread that it waits for, if that thread waits too */
    struct Node *root;               /* the first member of the deadlock that it is in or behind */
    const struct Node *visited_from; /* the start of the first traversal that reached it */
    bool is_member;                  /* it is in the deadlock, and not only stuck behind it */
} Node;

static const Span *span_at(const Thread *thread, unsigned index)
{
    return &g_array_index(thread->spans, Span, index);
}

static unsigned end_of(const Thread *thread)
{
    const Span *last = span_at(thread, thread->spans->len - 1);
    return last->first + last->count;
}

/* A thread that waits for the GIL wakes every few milliseconds, so it may be seen running. */
static unsigned find_last_wait(const Thread *thread)
{
    unsigned index = thread->spans->len - 1;
    while (index > 0 && span_at(thread, index)->sample->state == THREAD_RUNNING)
        index--;
    const Wait *wait = span_at(thread, index)->sample->wait;
    return wait && wait->kind == WAIT_GIL ? index : thread->spans->len - 1;
}

/* A file lock does not count: a signal can end that wait, which is how `flock -w` times out. */
static bool waits_without_timeout(const Sample *sample)
{
    const Wait *wait = sample->wait;
    return wait && !wait->timed && wait->kind != WAIT_FILE_LOCK &&
           (wait_kind_is_lock(wait->kind) || wait->kind == WAIT_JOIN || wait->unobtainable);
}

static bool is_same_wait(const Sample *a, const Sample *b)
{
    return a->stack == b->stack && a->wait && a->wait->object == b->wait->object &&
           a->wait->unobtainable == b->wait->unobtainable &&
           a->wait->holders[0].tid == b->wait->holders[0].tid;
}

static pid_t owner_of(const WaitNode *waiter, const Sample *last)
{
    if (waiter->sample == last && waiter->initializer)
        return waiter->initializer->thread->tid;
    if (waiter->sample == last && handler_wants_own_lock(waiter))
        return waiter->thread->tid;
    return last->wait->holders[0].tid;
}

static Node node_of(const WaitGraph *graph, const Thread *thread)
{
    Node node = {.thread = thread, .last_span = find_last_wait(thread)};
    node.first_span = node.last_span;
    node.sample = span_at(thread, node.first_span)->sample;
    node.owner = owner_of(wait_graph_node(graph, thread), node.sample);
    while (node.first_span > 0 &&
           is_same_wait(span_at(thread, node.first_span - 1)->sample, node.sample))
        node.first_span--;
    return node;
}

/* Leaves out a thread that exited before its process did, since its last wait must have ended. */
static GArray *list_waiters(const Profile *profile, const WaitGraph *graph)
{
    g_autoptr(GHashTable) ends = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < profile->threads->len; i++) {
        const Thread *thread = profile->threads->pdata[i];
        void *pid = thread_key(thread->part, thread->pid);
        unsigned end = MAX(GPOINTER_TO_UINT(g_hash_table_lookup(ends, pid)), end_of(thread));
        g_hash_table_insert(ends, pid, GUINT_TO_POINTER(end));
    }
    GArray *nodes = g_array_new(false, false, sizeof(Node));
    for (unsigned i = 0; i < profile->threads->len; i++) {
        const Thread *thread = profile->threads->pdata[i];
        if (waits_without_timeout(span_at(thread, find_last_wait(thread))->sample) &&
            end_of(thread) == GPOINTER_TO_UINT(g_hash_table_lookup(
                                  ends, thread_key(thread->part, thread->pid)))) {
            Node node = node_of(graph, thread);
            g_array_append_val(nodes, node);
        }
    }
    return nodes;
}

static void link_waiters(GArray *nodes)
{
    g_autoptr(GHashTable) by_tid = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < nodes->len; i++) {
        Node *node = &g_array_index(nodes, Node, i);
        g_hash_table_insert(by_tid, thread_key(node->thread->part, node->thread->tid), node);
    }
    for (unsigned i = 0; i < nodes->len; i++) {
        Node *node = &g_array_index(nodes, Node, i);
        node->next = node->sample->wait->unobtainable && node->owner != node->thread->tid
                         ? NULL
                         : g_hash_table_lookup(by_tid, thread_key(node->thread->part, node->owner));
    }
}

/*
 * Whether the thread has already got out of a wait that looked endless. It can, in a program where
 * one thread unlocks what another locked.
 */
static bool has_escaped_before(const Node *node)
{
    const Wait *last = node->sample->wait;
    bool is_alone = last->unobtainable || node->next == node;
    if (is_alone && node->thread->last_ran_in > span_at(node->thread, node->first_span)->first)
        return true;
    for (unsigned i = 0; i < node->first_span; i++) {
        const Wait *wait = span_at(node->thread, i)->sample->wait;
        if (wait && wait->object == last->object &&
            (wait->unobtainable || wait->holders[0].tid == node->thread->tid))
            return true;
    }
    return false;
}

/* Whether some snapshot that is not torn shows all the members in their last waits. */
static bool is_proved(const Profile *profile, const Node *root)
{
    unsigned first = 0, end = G_MAXUINT;
    const Node *node = root;
    do {
        first = MAX(first, span_at(node->thread, node->first_span)->first);
        const Span *last = span_at(node->thread, node->last_span);
        end = MIN(end, last->first + last->count);
        if (has_escaped_before(node))
            return false;
        node = node->next;
    } while (node && node != root);
    while (first < end && profile_snapshot(profile, first)->torn)
        first++;
    return first < end;
}

/*
 * Follows the waits from `start`. If they lead to a deadlock, sets `root` in each node on the way.
 */
static void follow_waits(const Profile *profile, Node *start)
{
    Node *last = start;
    for (Node *node = start; node && !node->visited_from; node = node->next) {
        node->visited_from = start;
        last = node;
    }
    Node *root = last->next ? last->next->root : NULL;
    Node *candidate = last->sample->wait->unobtainable                  ? last
                      : last->next && last->next->visited_from == start ? last->next
                                                                        : NULL;
    if (candidate && is_proved(profile, candidate)) {
        root = candidate;
        for (Node *member = root; member && !member->is_member; member = member->next)
            member->is_member = true;
    }
    for (Node *node = start; root && node && !node->root; node = node->next)
        node->root = root;
}

/* Gives all the waiters for one unobtainable lock the same root, so that they make one finding. */
static void merge_abandoned(GArray *nodes)
{
    g_autoptr(GHashTable) firsts = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < nodes->len; i++) {
        Node *node = &g_array_index(nodes, Node, i);
        const Wait *wait = node->root ? node->root->sample->wait : NULL;
        if (!wait || !wait->unobtainable || !wait->object)
            continue;
        if (!g_hash_table_contains(firsts, wait->object))
            g_hash_table_insert(firsts, (void *)wait->object, node->root);
        node->root = g_hash_table_lookup(firsts, wait->object);
    }
}

static void append_reason(GString *text, const Node *node)
{
    const Wait *wait = node->sample->wait;
    const char *interrupted = interrupted_call(node->sample);
    if (node->next == node && interrupted)
        g_string_append_printf(text,
                               ", in a signal handler. The handler interrupted %s, and the thread "
                               "holds that lock already",
                               interrupted);
    else if (wait->unobtainable)
        g_string_append_printf(text, ", %s", wait->detail);
    else if (node->next == node)
        g_string_append(text, wait->holder_count ? ", which it has locked already"
                                                 : ", from inside the initializer that it guards");
    else
        g_string_append_printf(
            text, wait->holder_count ? ", held by %d" : ", whose initializer %d is running",
            node->owner);
}

static bool is_loader_lock(const Wait *wait)
{
    return wait->object && g_str_has_prefix(wait->object->name, "_rtld_global");
}

static void append_member(FindingContext *context, GString *text, const Node *node)
{
    const Wait *wait = node->sample->wait;
    append_and_free(text, describe_thread(node->thread, node->sample));
    g_string_append(text, ", in ");
    append_and_free(text, describe_site((Site){
                              .frame = blamed_site(context->attribution, node->sample).frame}));
    if (wait->kind == WAIT_JOIN && !wait->unobtainable) {
        g_string_append_printf(text, ", waits for %d to end", wait->holders[0].tid);
        return;
    }
    g_string_append(text, wait_kind_is_lock(wait->kind) ? ", waits for " : ", waits on ");
    g_string_append(text, is_loader_lock(wait) ? "the dynamic loader's " : "");
    append_and_free(text, describe_futex_object(wait));
    append_reason(text, node);
}

/* The next step for a thread that is deadlocked by itself. */
static const char *remedy_alone(const Node *node)
{
    const Wait *wait = node->sample->wait;
    if (node->next == node && interrupted_call(node->sample))
        return " Call only async-signal-safe functions in a handler.";
    if (node->next == node)
        return node->sample->wait->holder_count
                   ? " Look among its callers for where it took the lock."
                   : " Break that recursion.";
    if (strstr(wait->detail, DETAIL_NOT_UNLOCKED))
        return " Look for an exception or a return that skips the unlock, and unlock in a finally "
               "block.";
    if (strstr(wait->detail, DETAIL_DESTROYING))
        return " Stop that thread before the condition is destroyed, as at exit.";
    return strstr(wait->detail, DETAIL_FORKED)
               ? " After a fork in a program with threads, exec before using locks or thread pools."
               : "";
}

static void append_members(FindingContext *context, GString *text, const Node *root)
{
    unsigned count = 0, joins = 0, initializers = 0, gils = 0;
    g_assert(root);
    const Node *node = root;
    do {
        joins += node->sample->wait->kind == WAIT_JOIN;
        gils += node->sample->wait->kind == WAIT_GIL;
        initializers += (node->owner && node->sample->wait->holder_count == 0) ||
                        g_strcmp0(node->sample->wait->function, CLASS_INITIALIZER) == 0;
        if (count++ < MAX_LISTED_MEMBERS) {
            g_string_append(text, node == root ? "" : "; ");
            append_member(context, text, node);
        }
        node = node->next;
    } while (node && node != root);
    if (count > MAX_LISTED_MEMBERS)
        g_string_append_printf(text, "; and so on, round %u threads", count);
    if (count > 1 && joins < count)
        g_string_append(text, initializers
                                  ? ": do not wait for another thread inside an initializer"
                              : gils  ? ": release the GIL before waiting in native code"
                              : joins ? ": release the lock before joining"
                                      : ": take the locks in one order");
    g_string_append_c(text, '.');
    if (count == 1)
        g_string_append(text, remedy_alone(root));
}

static void append_threads_behind(GString *text, const GPtrArray *behind)
{
    if (behind->len == 0)
        return;
    g_string_append_printf(text, " Stuck behind it: %u thread%s (", behind->len,
                           plural(behind->len));
    for (unsigned i = 0; i < MIN(behind->len, (unsigned)MAX_LISTED_BEHIND); i++) {
        const Node *node = behind->pdata[i];
        g_string_append(text, i ? ", " : "");
        append_and_free(text, describe_thread(node->thread, node->sample));
    }
    g_string_append(text, behind->len > MAX_LISTED_BEHIND ? ", …)." : ").");
}

/* The first span that the deadlock explains, for which a waiter's wake-ups are passed over. */
static unsigned first_stuck_span(const Node *node)
{
    unsigned first = node->first_span;
    for (unsigned i = first; i > 0 && node->sample->wait->kind == WAIT_GIL; i--) {
        const Sample *sample = span_at(node->thread, i - 1)->sample;
        if (is_same_wait(sample, node->sample))
            first = i - 1;
        else if (sample->state != THREAD_RUNNING)
            break;
    }
    return first;
}

static void add_last_wait(const FindingContext *context, SpanSet *spans, const Node *node)
{
    if (report_is_busy(context->report, node->thread) &&
        report_includes(context->report, node->thread, node->sample))
        for (unsigned i = first_stuck_span(node); i < node->thread->spans->len; i++)
            span_set_add(spans,
                         thread_span(spans->profile, node->thread, *span_at(node->thread, i)));
}

static void report_deadlock(FindingContext *context, const GArray *nodes, const Node *root,
                            unsigned omitted)
{
    g_autoptr(SpanSet) spans = span_set_new(context->profile);
    g_autoptr(GPtrArray) behind = g_ptr_array_new();
    for (unsigned i = 0; i < nodes->len; i++) {
        Node *node = &g_array_index(nodes, Node, i);
        if (node->root == root)
            add_last_wait(context, spans, node);
        if (node->root == root && !node->is_member)
            g_ptr_array_add(behind, node);
    }
    GString *text = g_string_new(NULL);
    append_members(context, text, root);
    append_threads_behind(text, behind);
    int64_t age_ns = wait_graph_node(context->graph, root->thread)->asleep_ns;
    for (const Node *member = root->next; member && member != root; member = member->next)
        age_ns = MIN(age_ns, wait_graph_node(context->graph, member->thread)->asleep_ns);
    if (age_ns >= NS_PER_SECOND) {
        g_string_append(text, " It began ");
        append_and_free(text, age_text(age_ns));
        g_string_append(text, " ago.");
    }
    if (omitted)
        g_string_append_printf(text, " There %s %u more deadlock%s.", omitted > 1 ? "are" : "is",
                               omitted, plural(omitted));
    Finding *finding = context_add(context, "deadlock", "Deadlock", spans, text);
    finding->rank += DEADLOCK_RANK;
    finding->site = blamed_site(context->attribution, root->sample).frame;
    g_array_set_size(finding->tids, 0);
    for (unsigned i = 0; i < nodes->len; i++) {
        const Node *node = &g_array_index(nodes, Node, i);
        if (node->root != root)
            continue;
        g_array_append_val(node->is_member ? finding->tids : finding->behind, node->thread->tid);
        wait_graph_node(context->graph, node->thread)->process->finding = finding;
    }
}

void find_deadlocks(FindingContext *context)
{
    g_autoptr(GArray) nodes = list_waiters(context->profile, context->graph);
    link_waiters(nodes);
    for (unsigned i = 0; i < nodes->len; i++)
        if (!g_array_index(nodes, Node, i).visited_from)
            follow_waits(context->profile, &g_array_index(nodes, Node, i));
    merge_abandoned(nodes);
    g_autoptr(GPtrArray) roots = g_ptr_array_new();
    g_autoptr(SpanSet) stuck = span_set_new(context->profile);
    for (unsigned i = 0; i < nodes->len; i++) {
        Node *node = &g_array_index(nodes, Node, i);
        if (node->root == node)
            g_ptr_array_add(roots, node);
        if (node->root)
            add_last_wait(context, stuck, node);
        wait_graph_node(context->graph, node->thread)->is_reported = node->root != NULL;
    }
    unsigned reported = roots->len > MAX_FINDINGS ? MAX_DEADLOCKS : roots->len;
    for (unsigned i = 0; i < reported; i++)
        report_deadlock(context, nodes, roots->pdata[i],
                        i + 1 == reported ? roots->len - reported : 0);
    context_claim(context, stuck);
}
