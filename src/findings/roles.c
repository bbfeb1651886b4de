#include "findings/roles.h"

#include <string.h>
#include <unistd.h>

#include "analysis/java.h"
#include "analysis/sample_states.h"

/* A request that is younger than this may have been caught on its way. */
#define MIN_PENDING_NS (20 * NS_PER_MS)

enum {
    MAX_NAME_DEPTH = 10,
};

/* In rising order of how much it says about a thread that it watches such a thing. */
typedef enum {
    WATCH_NOTHING,
    WATCH_WAKEUP,
    WATCH_UNKNOWN,
    WATCH_PIPE,
    WATCH_NOTICE,
    WATCH_SERVER, /* a connection to one, with no request known to be pending */
    WATCH_CLIENT, /* or a terminal */
    WATCH_LISTENER,
    WATCH_REQUEST,
    WATCH_OUTPUT,
} WatchRank;

/* What a thread waits for if it watches a channel. The most telling one decides. */
typedef struct {
    Role role;
    WatchRank rank;
    const Channel *channel;
} Watched;

/* What the names on a stack say. */
typedef struct {
    bool is_future;
    const Frame *lock_function, *lock_caller;
} Names;

typedef struct {
    GRegex *future, *lock;
    GHashTable *names;   /* Names, by Stack */
    GHashTable *watched; /* Watched, by the ID of a thread */
} Classifier;

bool channel_awaits_answer(const Channel *channel)
{
    return channel->kind == CHANNEL_OUTGOING &&
           (channel->state == CHANNEL_CONNECTING || channel->state == CHANNEL_UNACCEPTED ||
            (channel->state == CHANNEL_OPEN && channel->last_speaker == SPEAKER_SELF &&
             channel->unread == 0 && channel->quiet_ns >= MIN_PENDING_NS));
}

static bool has_foreign_peer(const Channel *channel, pid_t pid)
{
    for (unsigned i = 0; i < channel->peer_count; i++)
        if (channel->peers[i].pid != pid)
            return true;
    return false;
}

/* Go's runtime asks to write on every descriptor, so for it only a full queue counts. */
static bool is_blocked_output(const Channel *channel, Flow flow, bool is_alone)
{
    if (channel->state == CHANNEL_CONNECTING || flow == FLOW_IN)
        return false;
    return (flow == FLOW_OUT && is_alone) ||
           (channel->unsent > 0 && channel->quiet_ns >= MIN_WAIT_NS) ||
           (flow == FLOW_OUT && (channel->kind == CHANNEL_PIPE || channel->kind == CHANNEL_FIFO));
}

/* A worker often polls one more pipe, from its parent, only to notice when the parent exits. */
static bool is_lifeline(const Channel *channel, bool is_alone, const ProcessEvidence *process)
{
    return !is_alone && channel->fd > STDERR_FILENO && channel->peer_count == 1 &&
           channel->peers[0].pid == process->parent;
}

/* Forked workers inherit the pipe with which their parent's signal handlers wake its poll. */
static bool is_own_wakeup_pipe(const WaitNode *node)
{
    const ProcessEvidence *process = node->process->evidence;
    bool writes_itself = false;
    for (unsigned i = 0; i < node->channel->peer_count; i++) {
        const Holder *peer = &node->channel->peers[i];
        if (g_strcmp0(peer->program, node->sample->program) != 0)
            return false;
        writes_itself |= peer->pid == process->pid;
    }
    return writes_itself && node->asleep_ns < LONG_WAIT_NS && sample_is_in_poll(node->sample);
}

static Watched watched_as(const Channel *channel, Flow flow, bool is_alone,
                          const ProcessEvidence *process)
{
    pid_t pid = process->pid;
    if (is_blocked_output(channel, flow, is_alone))
        return (Watched){ROLE_OUTPUT, WATCH_OUTPUT, channel};
    if (channel_awaits_answer(channel))
        return (Watched){ROLE_ANSWER, WATCH_REQUEST, channel};
    switch (channel->kind) {
    case CHANNEL_LISTENER:
        return (Watched){ROLE_AWAITS_WORK, WATCH_LISTENER, channel};
    case CHANNEL_TERMINAL:
    case CHANNEL_ACCEPTED:
        return (Watched){ROLE_AWAITS_WORK, WATCH_CLIENT, channel};
    case CHANNEL_OUTGOING:
        return (Watched){ROLE_ANSWER, WATCH_SERVER, channel};
    case CHANNEL_NOTIFY:
    case CHANNEL_FIFO:
        /* A FIFO that no other process has open is there for a client to come. */
        return (Watched){has_foreign_peer(channel, pid) ? ROLE_INPUT : ROLE_AWAITS_WORK,
                         WATCH_NOTICE, channel};
    case CHANNEL_PIPE:
        if ((has_foreign_peer(channel, pid) && !is_lifeline(channel, is_alone, process)) ||
            (is_alone && channel->peer_count == 0))
            return (Watched){ROLE_INPUT, WATCH_PIPE, channel};
        return (Watched){ROLE_PARKED, WATCH_WAKEUP, channel};
    case CHANNEL_WAKEUP:
        return (Watched){ROLE_PARKED, WATCH_WAKEUP, NULL};
    default:
        return (Watched){ROLE_UNKNOWN, WATCH_UNKNOWN, NULL};
    }
}

static Watched read_watch_list(const WatchList *list, GHashTable *channels,
                               const ProcessEvidence *process)
{
    Watched best = {process->is_complete ? ROLE_PARKED : ROLE_UNKNOWN, WATCH_NOTHING, NULL};
    for (unsigned i = 0; i < list->watches->len; i++) {
        const Watch *watch = &g_array_index(list->watches, Watch, i);
        const Channel *channel = g_hash_table_lookup(channels, GINT_TO_POINTER(watch->fd));
        Watched next = channel ? watched_as(channel, watch->flow, list->watches->len == 1, process)
                               : (Watched){ROLE_UNKNOWN, WATCH_UNKNOWN, NULL};
        bool is_older = next.role == ROLE_ANSWER && next.rank == best.rank &&
                        next.channel->quiet_ns > best.channel->quiet_ns;
        if (next.rank > best.rank || is_older)
            best = next;
    }
    return best;
}

static void read_watches(Classifier *classifier, const ProcessEvidence *process)
{
    g_autoptr(GHashTable) channels = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < process->channels->len; i++) {
        Channel *channel = &g_array_index(process->channels, Channel, i);
        g_hash_table_insert(channels, GINT_TO_POINTER(channel->fd), channel);
    }
    for (unsigned i = 0; i < process->watch_lists->len; i++) {
        const WatchList *list = process->watch_lists->pdata[i];
        Watched watched = read_watch_list(list, channels, process);
        for (unsigned t = 0; t < list->tids->len; t++)
            g_hash_table_insert(classifier->watched,
                                GINT_TO_POINTER(g_array_index(list->tids, pid_t, t)),
                                g_memdup2(&watched, sizeof watched));
    }
}

/* CPython builds its events and queues from locks, so its names say nothing. */
static bool is_named_for_lock(const Classifier *classifier, const Frame *frame)
{
    const char *name = frame->function->name;
    /* A Java class may have "Lock" in its name, and a lambda the name of the method around it. */
    if (frame_is_java(frame) &&
        (strstr(name, ".lambda$") || !(name = strrchr(name, '.')) || !*++name))
        return false;
    g_autofree char *bare = g_strndup(name, strcspn(name, "<("));
    return g_regex_match(classifier->lock, bare, 0, NULL) && !strstr(bare, "Py") &&
           !strstr(frame->function->module ? frame->function->module : "", "python");
}

/* A database's locks wait as its idle loop does, so only names tell them apart. */
static const Names *names_of(Classifier *classifier, const WaitNode *node)
{
    Names *names = g_hash_table_lookup(classifier->names, node->sample->stack);
    if (names)
        return names;
    names = g_new0(Names, 1);
    g_hash_table_insert(classifier->names, (void *)node->sample->stack, names);
    g_autoptr(GPtrArray) frames = stack_frames(node->sample->stack);
    for (unsigned i = 0; i < MIN(frames->len, 2U * MAX_NAME_DEPTH); i++) {
        const Frame *frame = frames->pdata[i];
        names->is_future |= g_regex_match(classifier->future, frame->function->name, 0, NULL);
        /* HotSpot parks a thread that wants a monitor as it parks any other. */
        if (g_str_has_prefix(frame->function->name, "ObjectMonitor::enter("))
            names->lock_function = frame;
    }
    g_autoptr(GArray) sites = user_sites(node->process->report->attribution, node->sample);
    for (unsigned i = 0; i < MIN(sites->len, (unsigned)MAX_NAME_DEPTH); i++)
        if (is_named_for_lock(classifier, g_array_index(sites, Site, i).frame)) {
            names->lock_function = g_array_index(sites, Site, i).frame;
            names->lock_caller =
                i + 1 < sites->len ? g_array_index(sites, Site, i + 1).frame : NULL;
        }
    return names;
}

static Role role_by_wait(const Sample *sample)
{
    const Wait *wait = sample->wait;
    if (sample_is_stopped(sample))
        return ROLE_STOPPED;
    if (!wait)
        return sample->state == THREAD_RUNNING ? ROLE_WORKING : ROLE_UNKNOWN;
    if (wait_kind_is_lock(wait->kind))
        return ROLE_LOCK;
    switch (wait->kind) {
    case WAIT_JOIN:
        return ROLE_JOIN;
    case WAIT_FUTURE:
        return ROLE_FUTURE;
    case WAIT_SEMAPHORE: /* in an executor, a task that has begun waits for a permit */
        return sample_is_in_executor(sample) ? ROLE_FUTURE : ROLE_PARKED;
    case WAIT_CHILD:
        return ROLE_CHILD;
    case WAIT_ACCEPT:
        return ROLE_AWAITS_WORK;
    case WAIT_SLEEP:
        return ROLE_TIMER;
    case WAIT_BARRIER:
        return ROLE_BARRIER;
    case WAIT_COLLECTOR:
        return ROLE_WORKING;
    case WAIT_POLL:
        return ROLE_UNKNOWN;
    case WAIT_PIPE:
    case WAIT_SOCKET:
        return wait->flow == FLOW_IN    ? ROLE_INPUT
               : wait->flow == FLOW_OUT ? ROLE_OUTPUT
                                        : ROLE_KERNEL;
    default:
        return wait_kind_is_for_work(wait->kind) ? ROLE_PARKED : ROLE_KERNEL;
    }
}

/* The watch list is that of the thread's last wait, which may not be its usual one. */
static bool is_last_wait(const WaitNode *node)
{
    const GArray *spans = node->thread->spans;
    for (unsigned i = spans->len; i > 0; i--) {
        const Sample *sample = g_array_index(spans, Span, i - 1).sample;
        if (sample->wait)
            return sample->stack == node->sample->stack;
    }
    return false;
}

static void assign_role(Classifier *classifier, WaitNode *node)
{
    const Watched *watched =
        node->is_present
            ? g_hash_table_lookup(classifier->watched, GINT_TO_POINTER(node->thread->tid))
            : NULL;
    node->role = role_by_wait(node->sample);
    if (watched && node->sample->wait && watched->role != ROLE_UNKNOWN &&
        node->role != ROLE_STOPPED && node->sample->state != THREAD_DISK && is_last_wait(node)) {
        node->role = watched->role;
        node->channel = watched->channel;
        if (node->role == ROLE_INPUT && is_own_wakeup_pipe(node))
            node->role = ROLE_PARKED;
    }
    if (!sample_awaits_work(node->sample) || sample_awaits_java_task(node->sample) ||
        node->role == ROLE_TIMER || node->role == ROLE_CHILD)
        return;
    const Names *names = names_of(classifier, node);
    if (names->is_future && (node->role == ROLE_PARKED || node->role == ROLE_JOIN)) {
        node->role = ROLE_FUTURE;
    } else if (names->lock_function && node->role != ROLE_ANSWER && node->role != ROLE_JOIN) {
        node->role = ROLE_NAMED_LOCK;
        node->lock_function = names->lock_function;
        node->lock_caller = names->lock_caller;
        node->channel = NULL;
    }
}

void assign_roles(WaitGraph *graph)
{
    /* The futures of libstdc++, libc++ and Boost. */
    g_autoptr(GRegex) future = g_regex_new(
        "^(std|boost)::([\\w:]*future<.*>::(get|wait)|__future_base::_State_base\\w*::wait|"
        "__atomic_futex_unsigned_base::_M_futex_wait|\\w+::__assoc_sub_state::\\w*wait)",
        0, 0, NULL);
    g_autoptr(GRegex) lock = g_regex_new("(^lock|[_:]lock|Lock)($|[^a-z])", 0, 0, NULL);
    g_autoptr(GHashTable) names = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GHashTable) watched = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    Classifier classifier = {future, lock, names, watched};
    for (unsigned i = 0; i < graph->processes->len; i++) {
        const WaitProcess *process = graph->processes->pdata[i];
        if (process->evidence)
            read_watches(&classifier, process->evidence);
    }
    for (unsigned i = 0; i < graph->nodes->len; i++) {
        WaitNode *node = graph->nodes->pdata[i];
        if (node->role != ROLE_WORKING)
            assign_role(&classifier, node);
    }
}
