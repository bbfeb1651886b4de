#include "findings/wait_text.h"

#include "analysis/descriptions.h"
#include "analysis/text.h"
#include "findings/goroutines.h"
#include "findings/java_pools.h"

enum {
    MAX_NAME_WIDTH = 60,
    MAX_LISTED_LINKS = 4,
    MAX_LISTED_BEHIND = 3,
};

void append_age(GString *text, int64_t ns)
{
    append_and_free(text, ns >= NS_PER_SECOND ? age_text(ns) : duration_text(ns));
}

void append_channel(GString *text, const Channel *channel)
{
    append_and_free(text, fit_text(channel->name, MAX_NAME_WIDTH));
    if (channel->kind == CHANNEL_OUTGOING && g_str_has_suffix(channel->name, ":53"))
        g_string_append(text, " (a DNS server)");
}

static void append_who(GString *text, const WaitNode *node)
{
    Attribution *attribution = node->process->report->attribution;
    Site site = wait_node_site(node);
    append_and_free(text, describe_thread(node->thread, node->sample));
    if (node->process->coroutines && stack_is_in_go_runtime(node->sample->stack))
        return; /* it waits on behalf of all the goroutines */
    if (node->role == ROLE_LOCK || node->role == ROLE_FUTURE || node->role == ROLE_JOIN)
        site.via = NULL; /* the rest of the sentence says as much */
    if (site.frame && (frame_is_users(attribution, site.frame) || !site.via) &&
        (site.frame->function->has_symbol || site.frame->file)) {
        g_string_append(text, ", in ");
        append_and_free(text, describe_site(site));
        g_string_append_c(text, ',');
    } else if (site.via && !(role_is_at_rest(node->role) && node->role != ROLE_AWAITS_WORK &&
                             g_strcmp0(site.via, node->sample->syscall) == 0)) {
        g_string_append(text, ", in ");
        append_and_free(text, fit_function_name(site.via, MAX_NAME_WIDTH));
        g_string_append_c(text, ',');
    }
}

/* Appends " has waited 7 s " or " waits ", and then `words`. */
static void append_waits(GString *text, const WaitNode *node, const char *words)
{
    int64_t age = wait_node_age_ns(node);
    g_string_append(text, age >= MIN_WAIT_NS ? " has waited " : " waits");
    if (age >= MIN_WAIT_NS)
        append_age(text, age);
    g_string_append_printf(text, " %s", words);
}

static void append_target(GString *text, const WaitNode *node)
{
    const WaitObject *object = node->sample->wait->object;
    if (node->channel && node->channel->kind == CHANNEL_PIPE)
        g_string_append(text, node->channel->inode == node->channel->peer_inode ? "a pipe"
                                                                                : "a socket pair");
    else if (node->channel)
        append_channel(text, node->channel);
    else
        append_and_free(text, fit_text(object                           ? object->name
                                       : node->role == ROLE_AWAITS_WORK ? "a socket"
                                                                        : "a descriptor",
                                       MAX_NAME_WIDTH));
}

static void append_answer(GString *text, const WaitNode *node)
{
    const Channel *channel = node->channel;
    bool is_unanswered = channel->last_speaker == SPEAKER_SELF && channel->state == CHANNEL_OPEN;
    if (is_unanswered && channel->received == 0) {
        g_string_append(text, " sent ");
        append_and_free(text, count_text((uint64_t)channel->sent));
        g_string_append_printf(text, " byte%s to ", plural((uint64_t)channel->sent));
    } else if (is_unanswered) {
        g_string_append(text, " spoke last on its connection to ");
    } else {
        append_waits(text, node,
                     channel->state == CHANNEL_CONNECTING      ? "to connect to "
                     : channel->last_speaker == SPEAKER_PEER   ? "for more from "
                     : channel->last_speaker == SPEAKER_NOBODY ? "for a first word from "
                     : channel->received > 0                   ? "for data from "
                                                               : "for an answer from ");
    }
    append_channel(text, channel);
    if (is_unanswered) {
        g_string_append(text, ", with no reply for ");
        append_age(text, channel->quiet_ns);
    } else if (channel->state == CHANNEL_UNACCEPTED) {
        g_string_append(text, ", which has not accepted the connection");
    } else if (channel->last_speaker == SPEAKER_PEER) {
        g_string_append(text, ", which spoke last");
    }
}

static void append_work_source(GString *text, const WaitNode *node)
{
    static const char *const words[] = {
        [CHANNEL_LISTENER] = "for new requests on ",
        [CHANNEL_ACCEPTED] = "for a request from its client at ",
        [CHANNEL_FIFO] = "for input on the FIFO ",
        [CHANNEL_TERMINAL] = "for someone to type at the terminal ",
        [CHANNEL_NOTIFY] = "for a file to change",
    };
    ChannelKind kind = node->channel ? node->channel->kind : CHANNEL_LISTENER;
    append_waits(text, node, words[kind]);
    if (kind != CHANNEL_NOTIFY)
        append_target(text, node);
}

static void append_lock(GString *text, const WaitNode *node)
{
    const Wait *wait = node->sample->wait;
    append_waits(text, node, "for ");
    append_and_free(text, describe_lock(wait));
    if (wait->detail)
        g_string_append_printf(text, ", %s", wait->detail);
}

static void append_state(GString *text, const WaitNode *node)
{
    bool has_age = node->asleep_ns >= MIN_WAIT_NS;
    g_string_append(text, has_age ? " has been " : " is ");
    append_and_free(text, describe_activity(node->sample));
    if (has_age) {
        g_string_append(text, " for ");
        append_age(text, node->asleep_ns);
    }
}

static void append_timer(GString *text, const WaitNode *node)
{
    bool has_age = node->asleep_ns >= MIN_WAIT_NS;
    g_string_append(text, has_age ? " has slept for " : " sleeps");
    if (has_age)
        append_age(text, node->asleep_ns);
}

static void append_future(GString *text, const WaitNode *node)
{
    const char *function = node->sample->wait->function;
    g_autofree char *what =
        function ? g_strconcat("in ", function, NULL) : g_strdup("for a future");
    append_waits(text, node, what);
}

void append_node(GString *text, const WaitNode *node)
{
    append_who(text, node);
    switch (node->role) {
    case ROLE_ANSWER:
        append_answer(text, node);
        break;
    case ROLE_AWAITS_WORK:
        append_work_source(text, node);
        break;
    case ROLE_INPUT:
    case ROLE_OUTPUT:
        append_waits(text, node, node->role == ROLE_INPUT ? "to read from " : "to write to ");
        append_target(text, node);
        break;
    case ROLE_LOCK:
        append_lock(text, node);
        break;
    case ROLE_NAMED_LOCK:
        append_waits(text, node, "inside ");
        append_and_free(text,
                        fit_function_name(node->lock_function->function->name, MAX_NAME_WIDTH));
        break;
    case ROLE_FUTURE:
        append_future(text, node);
        break;
    case ROLE_JOIN:
        append_waits(text, node, "for a thread to end");
        break;
    case ROLE_CHILD:
        append_waits(text, node, "for a child to end");
        break;
    case ROLE_TIMER:
        append_timer(text, node);
        break;
    default:
        append_state(text, node);
    }
}

static const char *link_words(const WaitNode *waiter)
{
    if (waiter->role == ROLE_LOCK)
        return waiter->initializer ? " Inside it, " : " Its holder, ";
    if (waiter->role == ROLE_CHILD)
        return " Its child ";
    return waiter->role == ROLE_JOIN || waiter->role == ROLE_FUTURE ? " Thread "
                                                                    : " At the other end, ";
}

static void append_unseen_holders(GString *text, const WaitNode *node)
{
    unsigned count;
    const Holder *holders = wait_node_holders(node, &count);
    Wait wait = {.flow = node->channel ? FLOW_IN : FLOW_NONE, .holder_count = count};
    for (unsigned i = 0; i < count; i++)
        wait.holders[i] = holders[i];
    if (count == 0 && node->channel && node->channel->may_have_more_peers)
        g_string_append(text, " The other end may be in a process that only root can see.");
    if (count == 0)
        return;
    g_string_append(text, node->role == ROLE_LOCK                     ? " It is held by "
                          : node->role == ROLE_INPUT || node->channel ? " The other end is in "
                                                                      : " That is ");
    append_and_free(text, describe_holders(&wait, node->thread->pid));
    g_string_append_c(text, '.');
}

const WaitNode *append_chain(GString *text, const WaitNode *first, const WaitNode *stop)
{
    g_autoptr(GHashTable) visited = g_hash_table_new(NULL, NULL);
    const WaitNode *node = first;
    g_hash_table_add(visited, (void *)first);
    for (unsigned links = 0; node->next && g_hash_table_add(visited, node->next);
         node = node->next) {
        const WaitNode *next = node->next;
        bool is_last =
            !next->next || g_hash_table_contains(visited, next->next) || next->next == stop;
        if (next == stop)
            return next;
        if (++links > MAX_LISTED_LINKS && !is_last)
            continue;
        g_string_append(text, links > MAX_LISTED_LINKS + 1 ? " At the end of that chain, "
                                                           : link_words(node));
        append_node(text, next);
        g_string_append_c(text, '.');
    }
    if (!node->next)
        append_unseen_holders(text, node);
    return node;
}

void append_behind(GString *text, const GPtrArray *behind)
{
    if (behind->len == 0)
        return;
    g_string_append_printf(text, " Waiting behind it: %u thread%s (", behind->len,
                           plural(behind->len));
    g_autoptr(GHashTable) listed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    unsigned shown = 0;
    for (unsigned i = 0; i < behind->len && shown < MAX_LISTED_BEHIND; i++) {
        const WaitNode *node = behind->pdata[i];
        Site site = wait_node_site(node);
        if (!g_hash_table_add(listed, line_key(site.frame)))
            continue;
        g_string_append(text, shown++ ? "; " : "");
        append_node(text, node);
    }
    g_string_append(text, behind->len > shown ? "; …)." : ").");
}

char *wait_node_key(const WaitNode *node)
{
    const Wait *wait = node->sample->wait;
    const Frame *frame = wait_node_site(node).frame;
    /* A runtime parks all its threads in one function, and only their callers tell them apart. */
    bool is_users = frame && frame_is_users(node->process->report->attribution, frame);
    g_autofree char *line = is_users || node->role != ROLE_PARKED
                                ? line_key(frame)
                                : g_strdup_printf("%p", (const void *)node->sample->stack);
    bool is_own_peer = node->channel && node->channel->kind != CHANNEL_ACCEPTED &&
                       node->channel->kind != CHANNEL_PIPE;
    return g_strdup_printf("%d %d %s %p %s", node->role, wait ? (int)wait->kind : -1, line,
                           node->role == ROLE_LOCK && wait ? (const void *)wait->object : NULL,
                           is_own_peer ? node->channel->name : "");
}

typedef struct {
    const WaitNode *first;
    unsigned count;
    bool has_several_objects;
} Group;

/* The main thread comes before others that are at rest, unless it only joins one of them. */
static int listing_level(const WaitNode *node)
{
    if (node->role == ROLE_JOIN)
        return -1;
    if (role_is_mid_work(node->role))
        return 2 * (int)node->role;
    return thread_is_main(node->thread) ? 2 * ROLE_TIMER + 1
           : node->role == ROLE_TIMER   ? 1
                                        : 2 * (int)node->role;
}

/* A thread that got stuck has no timeout, and usually ran later than the service threads did. */
static int by_suspicion(const WaitNode *a, const WaitNode *b)
{
    bool a_lasts = a->is_still && a->sample->wait && !a->sample->wait->timed;
    bool b_lasts = b->is_still && b->sample->wait && !b->sample->wait->timed;
    if (a_lasts != b_lasts)
        return b_lasts - a_lasts;
    return (a->asleep_ns > b->asleep_ns) - (a->asleep_ns < b->asleep_ns);
}

static int by_listing_order(const void *left, const void *right)
{
    const Group *a = left, *b = right;
    int difference = listing_level(b->first) - listing_level(a->first);
    if (difference == 0 && a->first->role == ROLE_PARKED)
        difference = by_suspicion(a->first, b->first);
    return difference ? difference : (int)b->count - (int)a->count;
}

static GArray *group_nodes(const GPtrArray *nodes)
{
    GArray *groups = g_array_new(false, false, sizeof(Group));
    g_autoptr(GHashTable) positions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (unsigned i = 0; i < nodes->len; i++) {
        char *key = wait_node_key(nodes->pdata[i]);
        unsigned position = GPOINTER_TO_UINT(g_hash_table_lookup(positions, key));
        if (!position)
            position = g_array_append_vals(groups, &(Group){.first = nodes->pdata[i]}, 1)->len;
        Group *group = &g_array_index(groups, Group, position - 1);
        const Wait *first = group->first->sample->wait,
                   *own = ((const WaitNode *)nodes->pdata[i])->sample->wait;
        group->count++;
        group->has_several_objects |= first && own && first->object != own->object;
        g_hash_table_insert(positions, key, GUINT_TO_POINTER(position));
    }
    g_array_sort(groups, by_listing_order);
    return groups;
}

void append_groups(GString *text, const GPtrArray *nodes, unsigned limit)
{
    g_autoptr(GArray) groups = group_nodes(nodes);
    unsigned left = nodes->len;
    for (unsigned i = 0; i < MIN(groups->len, limit); i++) {
        const Group *group = &g_array_index(groups, Group, i);
        g_string_append(text, text->len ? " " : "");
        append_node(text, group->first);
        if (group->count > 1)
            g_string_append_printf(text, " (%u threads wait there%s)", group->count,
                                   group->has_several_objects ? ", not all on the same object"
                                                              : "");
        g_string_append_c(text, '.');
        left -= group->count;
    }
    if (left > 0)
        g_string_append_printf(text, " %u more thread%s elsewhere.", left,
                               left == 1 ? " is" : "s are");
}

static bool is_parked_in_background(const WaitNode *node)
{
    return node->role == ROLE_PARKED && !wait_node_is_main(node);
}

static void append_example_of(GString *text, const GPtrArray *parked)
{
    const WaitNode *example = parked->pdata[0];
    for (unsigned i = 1; i < parked->len; i++)
        if (by_suspicion(parked->pdata[i], example) < 0)
            example = parked->pdata[i];
    g_string_append_printf(text, " %u other thread%s parked", parked->len,
                           parked->len == 1 ? " is" : "s are");
    g_string_append(text, parked->len == 1 ? ": " : ". For example, ");
    append_node(text, example);
    g_string_append_c(text, '.');
}

void append_parked(GString *text, const GPtrArray *nodes)
{
    g_autoptr(GPtrArray) parked = g_ptr_array_new();
    for (unsigned i = 0; i < nodes->len; i++)
        if (((const WaitNode *)nodes->pdata[i])->role == ROLE_PARKED &&
            !node_is_spare_go_thread(nodes->pdata[i]) && !node_is_vm_helper(nodes->pdata[i]))
            g_ptr_array_add(parked, nodes->pdata[i]);
    if (parked->len > 0)
        append_example_of(text, parked);
}

void append_meanwhile(GString *text, const GPtrArray *nodes, unsigned limit)
{
    g_autoptr(GPtrArray) telling = g_ptr_array_new(), parked = g_ptr_array_new();
    for (unsigned i = 0; i < nodes->len; i++) {
        WaitNode *node = nodes->pdata[i];
        if (node->role != ROLE_JOIN && !node_is_spare_go_thread(node) && !node_is_vm_helper(node))
            g_ptr_array_add(is_parked_in_background(node) ? parked : telling, node);
    }
    const WaitProcess *process = nodes->len ? ((const WaitNode *)nodes->pdata[0])->process : NULL;
    g_autoptr(GString) goroutines = g_string_new(NULL);
    if (process)
        append_goroutines(goroutines, process, limit);
    if (telling->len + parked->len + goroutines->len > 0)
        g_string_append_printf(text, " Meanwhile,%s%s", goroutines->len ? " " : "",
                               goroutines->str);
    append_groups(text, telling->len ? telling : parked, limit);
    if (telling->len > 0 && parked->len > 0)
        append_example_of(text, parked);
}

void append_others_at_line(GString *text, const GPtrArray *nodes)
{
    for (unsigned i = 1; i < MIN(nodes->len, (unsigned)MAX_LISTED_BEHIND); i++) {
        const WaitNode *node = nodes->pdata[i];
        g_string_append(text, i == 1 ? " (also waiting there: " : ", ");
        append_and_free(text, describe_thread(node->thread, node->sample));
    }
    if (nodes->len > MAX_LISTED_BEHIND)
        g_string_append_printf(text, " and %u more", nodes->len - MAX_LISTED_BEHIND);
    g_string_append(text, nodes->len > 1 ? ")" : "");
}
