/* Waits that can never end. Only the last thing that a thread did can be one. */
#include "analysis/inquiry.h"
#include "analysis/phrases.h"
#include "analysis/words.h"

enum {
    MOST_TOLD_MEMBERS = 6,
    MOST_TOLD_BYSTANDERS = 3,
    MOST_DEADLOCKS = 3,
    DEADLOCK_RANK = 100,
};

typedef struct Node {
    const Thread *thread;
    const Sample *sample; /* its last */
    unsigned first_span;  /* where it began to wait */
    struct Node *next;    /* whom it waits for */
    struct Node *root;    /* the first member of the deadlock that it is in or behind */
    const struct Node *walker;
    bool is_member;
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

/* A signal ends a wait for a file lock, which is how `flock -w` times out. */
static bool waits_for_good(const Sample *sample)
{
    const Wait *wait = sample->wait;
    return wait && !wait->timed && wait->kind != WAIT_FILE_LOCK &&
           (wait_kind_is_lock(wait->kind) || wait->kind == WAIT_JOIN);
}

static bool is_same_wait(const Sample *a, const Sample *b)
{
    return a->stack == b->stack && a->wait && a->wait->object == b->wait->object &&
           a->wait->hopeless == b->wait->hopeless &&
           a->wait->holders[0].tid == b->wait->holders[0].tid;
}

static Node node_of(const Thread *thread)
{
    Node node = {.thread = thread, .first_span = thread->spans->len - 1};
    node.sample = span_at(thread, node.first_span)->sample;
    while (node.first_span > 0 &&
           is_same_wait(span_at(thread, node.first_span - 1)->sample, node.sample))
        node.first_span--;
    return node;
}

/* A thread that was outlived by its process got out of its last wait. */
static GArray *list_waiters(const Profile *profile)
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
        if (waits_for_good(span_at(thread, thread->spans->len - 1)->sample) &&
            end_of(thread) == GPOINTER_TO_UINT(g_hash_table_lookup(
                                  ends, thread_key(thread->part, thread->pid)))) {
            Node node = node_of(thread);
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
        node->next = g_hash_table_lookup(
            by_tid, thread_key(node->thread->part, node->sample->wait->holders[0].tid));
    }
}

/* Some programs have one thread unlock what another locked, and so get out of such a wait. */
static bool has_escaped_before(const Node *node)
{
    const Wait *last = node->sample->wait;
    bool is_alone = last->hopeless || node->next == node;
    if (is_alone && node->thread->still_since > span_at(node->thread, node->first_span)->first)
        return true;
    for (unsigned i = 0; i < node->first_span; i++) {
        const Wait *wait = span_at(node->thread, i)->sample->wait;
        if (wait && wait->object == last->object &&
            (wait->hopeless || wait->holders[0].tid == node->thread->tid))
            return true;
    }
    return false;
}

/* Whether a snapshot that is proved to be one instant shows them all waiting. */
static bool is_proved(const Profile *profile, const Node *root)
{
    unsigned first = 0, end = G_MAXUINT;
    const Node *node = root;
    do {
        first = MAX(first, span_at(node->thread, node->first_span)->first);
        end = MIN(end, end_of(node->thread));
        if (has_escaped_before(node))
            return false;
        node = node->next;
    } while (node && node != root);
    while (first < end && profile_snapshot(profile, first)->torn)
        first++;
    return first < end;
}

/* Follows the waits from `start`, and gives each thread on the way the deadlock that they end in.
 */
static void walk(const Profile *profile, Node *start)
{
    Node *last = start;
    for (Node *node = start; node && !node->walker; node = node->next) {
        node->walker = start;
        last = node;
    }
    Node *root = last->next ? last->next->root : NULL;
    Node *candidate = last->sample->wait->hopeless                ? last
                      : last->next && last->next->walker == start ? last->next
                                                                  : NULL;
    if (candidate && is_proved(profile, candidate)) {
        root = candidate;
        for (Node *member = root; member && !member->is_member; member = member->next)
            member->is_member = true;
    }
    for (Node *node = start; root && node && !node->root; node = node->next)
        node->root = root;
}

/* All who wait for one abandoned lock are one finding. */
static void merge_abandoned(GArray *nodes)
{
    g_autoptr(GHashTable) firsts = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < nodes->len; i++) {
        Node *node = &g_array_index(nodes, Node, i);
        const Wait *wait = node->root ? node->root->sample->wait : NULL;
        if (!wait || !wait->hopeless || !wait->object)
            continue;
        if (!g_hash_table_contains(firsts, wait->object))
            g_hash_table_insert(firsts, (void *)wait->object, node->root);
        node->root = g_hash_table_lookup(firsts, wait->object);
    }
}

static void append_member(Inquiry *inquiry, GString *text, const Node *node)
{
    const Wait *wait = node->sample->wait;
    append_phrase(text, thread_phrase(node->thread, node->sample));
    g_string_append(text, ", in ");
    append_phrase(
        text, site_phrase((Site){.frame = blamed_site(inquiry->attribution, node->sample).frame}));
    if (wait->kind == WAIT_JOIN) {
        g_string_append_printf(text, ", waits for %d to end", wait->holders[0].tid);
        return;
    }
    g_string_append(text, ", waits for ");
    append_phrase(text, lock_phrase(wait));
    if (wait->hopeless)
        g_string_append_printf(text, ", %s", wait->detail);
    else if (node->next == node)
        g_string_append(text, ", which it has locked already");
    else
        g_string_append_printf(text, ", held by %d", wait->holders[0].tid);
}

static void append_members(Inquiry *inquiry, GString *text, const Node *root)
{
    unsigned count = 0, joins = 0;
    g_assert(root);
    const Node *node = root;
    do {
        joins += node->sample->wait->kind == WAIT_JOIN;
        if (count++ < MOST_TOLD_MEMBERS) {
            g_string_append(text, node == root ? "" : "; ");
            append_member(inquiry, text, node);
        }
        node = node->next;
    } while (node && node != root);
    if (count > MOST_TOLD_MEMBERS)
        g_string_append_printf(text, "; and so on, round %u threads", count);
    if (count > 1 && joins < count)
        g_string_append(text, joins ? ": release the lock before joining"
                                    : ": take the locks in one order");
    g_string_append_c(text, '.');
}

static void append_bystanders(GString *text, const GPtrArray *behind)
{
    if (behind->len == 0)
        return;
    g_string_append_printf(text, " Stuck behind it: %u thread%s (", behind->len,
                           plural(behind->len));
    for (unsigned i = 0; i < MIN(behind->len, (unsigned)MOST_TOLD_BYSTANDERS); i++) {
        const Node *node = behind->pdata[i];
        g_string_append(text, i ? ", " : "");
        append_phrase(text, thread_phrase(node->thread, node->sample));
    }
    g_string_append(text, behind->len > MOST_TOLD_BYSTANDERS ? ", …)." : ").");
}

static void add_last_wait(const Inquiry *inquiry, Evidence *evidence, const Node *node)
{
    if (report_is_busy(inquiry->report, node->thread) &&
        report_includes(inquiry->report, node->thread, node->sample))
        for (unsigned i = node->first_span; i < node->thread->spans->len; i++)
            evidence_add(evidence, (Sighting){node->thread, *span_at(node->thread, i)});
}

static void report_deadlock(Inquiry *inquiry, const GArray *nodes, const Node *root,
                            unsigned untold)
{
    g_autoptr(Evidence) evidence = evidence_new(inquiry->profile);
    g_autoptr(GPtrArray) behind = g_ptr_array_new();
    for (unsigned i = 0; i < nodes->len; i++) {
        Node *node = &g_array_index(nodes, Node, i);
        if (node->root == root)
            add_last_wait(inquiry, evidence, node);
        if (node->root == root && !node->is_member)
            g_ptr_array_add(behind, node);
    }
    GString *text = g_string_new(NULL);
    append_members(inquiry, text, root);
    append_bystanders(text, behind);
    if (inquiry->profile->snapshots->len > 1) {
        g_string_append(text, " That is ");
        append_share(text, inquiry_share(inquiry, evidence));
        g_string_append_c(text, '.');
    }
    if (untold)
        g_string_append_printf(text, " There %s %u more deadlock%s.", untold > 1 ? "are" : "is",
                               untold, plural(untold));
    Finding *finding = inquiry_add(inquiry, "deadlock", "Deadlock", evidence, text);
    finding->rank += DEADLOCK_RANK;
    finding->site = blamed_site(inquiry->attribution, root->sample).frame;
    g_array_set_size(finding->tids, 0);
    for (unsigned i = 0; i < nodes->len; i++) {
        const Node *node = &g_array_index(nodes, Node, i);
        if (node->root == root)
            g_array_append_val(node->is_member ? finding->tids : finding->behind,
                               node->thread->tid);
    }
}

void find_deadlocks(Inquiry *inquiry)
{
    g_autoptr(GArray) nodes = list_waiters(inquiry->profile);
    link_waiters(nodes);
    for (unsigned i = 0; i < nodes->len; i++)
        if (!g_array_index(nodes, Node, i).walker)
            walk(inquiry->profile, &g_array_index(nodes, Node, i));
    merge_abandoned(nodes);
    g_autoptr(GPtrArray) roots = g_ptr_array_new();
    g_autoptr(Evidence) stuck = evidence_new(inquiry->profile);
    for (unsigned i = 0; i < nodes->len; i++) {
        Node *node = &g_array_index(nodes, Node, i);
        if (node->root == node)
            g_ptr_array_add(roots, node);
        if (node->root)
            add_last_wait(inquiry, stuck, node);
    }
    unsigned told = roots->len > MOST_FINDINGS ? MOST_DEADLOCKS : roots->len;
    for (unsigned i = 0; i < told; i++)
        report_deadlock(inquiry, nodes, roots->pdata[i], i + 1 == told ? roots->len - told : 0);
    inquiry_claim(inquiry, stuck);
}
