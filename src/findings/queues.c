/* The finding "Hang", for connections and requests that have been queued unread for long. */
#include "findings/queues.h"

#include "findings/stuck.h"
#include "findings/wait_text.h"

enum {
    MAX_GROUPS = 3,
    MIN_STREAM_BYTES = 32768,
    FIRST_OWN_FD = 3, /* the standard streams may be a connection of the parent's */
};

typedef struct {
    const Channel *oldest;
    int64_t age_ns;
    uint64_t count;
} Backlog;

static void add_to_backlog(Backlog *backlog, const Channel *channel, int64_t age_ns, uint64_t count)
{
    if (!backlog->oldest || age_ns > backlog->age_ns) {
        backlog->oldest = channel;
        backlog->age_ns = age_ns;
    }
    backlog->count += count;
}

/* A Unix socket has no times, but its client has waited at least since it last ran. */
static int64_t unread_age_ns(const WaitGraph *graph, const Channel *channel)
{
    const WaitProcess *client =
        channel->peer_count ? wait_graph_find_process(graph, channel->peers[0].pid) : NULL;
    if (channel->unread_ns >= 0 || !client)
        return channel->unread_ns;
    for (unsigned i = 0; i < client->nodes->len; i++) {
        const WaitNode *node = client->nodes->pdata[i];
        if (node->channel && node->channel->inode == channel->peer_inode)
            return node->asleep_ns;
    }
    return -1;
}

/* A server that has sent something since the data came is at work on an earlier request. */
static bool is_queued_unread(const Channel *channel)
{
    return channel->unread > 0 &&
           (channel->kind == CHANNEL_LISTENER ||
            (channel->kind == CHANNEL_ACCEPTED && channel->fd >= FIRST_OWN_FD &&
             channel->last_speaker != SPEAKER_SELF));
}

/* A full window keeps the last data old while the reader makes slow progress. */
static bool is_being_read(const WaitProcess *process, const Channel *channel)
{
    bool has_woken = false;
    for (unsigned i = 0; i < process->nodes->len; i++)
        has_woken |= !((const WaitNode *)process->nodes->pdata[i])->is_still;
    return has_woken && channel->kind == CHANNEL_ACCEPTED && channel->unread >= MIN_STREAM_BYTES;
}

static Backlog find_backlog(const WaitGraph *graph, const WaitProcess *process)
{
    Backlog backlog = {0};
    const GArray *channels = process->evidence->channels;
    for (unsigned i = 0; i < channels->len; i++) {
        const Channel *channel = &g_array_index(channels, Channel, i);
        int64_t age_ns = is_queued_unread(channel) ? unread_age_ns(graph, channel) : -1;
        if (age_ns >= LONG_WAIT_NS && !is_being_read(process, channel))
            add_to_backlog(&backlog, channel, age_ns,
                           channel->kind == CHANNEL_LISTENER ? (uint64_t)channel->unread : 1);
    }
    return backlog;
}

static void append_backlog(GString *text, const Backlog *backlog)
{
    bool is_listener = backlog->oldest->kind == CHANNEL_LISTENER;
    g_string_append(text, is_listener ? "connection to " : "request from ");
    append_channel(text, backlog->oldest);
    g_string_append(text, " has waited ");
    append_age(text, backlog->age_ns);
    g_string_append(text, is_listener ? " to be accepted" : " to be read");
    if (backlog->count > 1)
        g_string_append_printf(text, ", and %" G_GUINT64_FORMAT " more %s queued",
                               backlog->count - 1, backlog->count == 2 ? "is" : "are");
    g_string_append_c(text, '.');
}

/* The finding that says why the process is stuck stays first, and becomes an alarm. */
static void add_to_finding(Finding *finding, const Backlog *backlog)
{
    GString *text = g_string_new(finding->text);
    g_string_append(text, " Meanwhile, a ");
    append_backlog(text, backlog);
    g_free(finding->text);
    finding->text = g_string_free(text, false);
    if (finding_is_alarm(finding))
        return;
    finding->kind = "hang";
    finding->title = "Hang";
    finding->rank += HANG_RANK;
}

/* It claims no time, so that what the threads do instead gets a finding of its own. */
static void report_backlog(FindingContext *context, const WaitProcess *process,
                           const Backlog *backlog)
{
    const WaitNode *speaker = wait_process_speaker(process, NULL);
    GString *text = g_string_new("a ");
    append_backlog(text, backlog);
    append_meanwhile(text, process->nodes, MAX_GROUPS);
    const WaitNode *end = speaker->role == ROLE_LOCK ? append_chain(text, speaker, NULL) : speaker;
    if (role_is_at_rest(end->role))
        g_string_append(
            text,
            " No thread is free to take it: look for stuck workers, or a limit on connections.");
    g_autoptr(SpanSet) spans = report_thread_spans(context->report, speaker->thread);
    Finding *finding = context_add(context, "hang", "Hang", spans, text);
    if (!report_is_busy(context->report, speaker->thread))
        finding->share = (Share){0};
    finding->rank = HANG_RANK;
}

void find_queues(FindingContext *context)
{
    /* The workers of a server all have its listener. */
    g_autoptr(GHashTable) reported = g_hash_table_new(g_int64_hash, g_int64_equal);
    const GPtrArray *processes = context->graph->processes;
    for (unsigned pass = 0; pass < 2; pass++)
        for (unsigned i = 0; i < processes->len && g_hash_table_size(reported) < MAX_FINDINGS;
             i++) {
            const WaitProcess *process = processes->pdata[i];
            bool is_explained = process->finding != NULL;
            if (!process->evidence || is_explained != (pass == 0) ||
                (process->is_peer && !(process->is_child && is_explained)))
                continue;
            Backlog backlog = find_backlog(context->graph, process);
            if (!backlog.oldest || !g_hash_table_add(reported, (void *)&backlog.oldest->inode) ||
                process->alarm)
                continue;
            if (is_explained)
                add_to_finding(process->finding, &backlog);
            else
                report_backlog(context, process, &backlog);
        }
}

static void add_watched_inodes(GHashTable *inodes, const ProcessEvidence *process)
{
    g_autoptr(GHashTable) fds = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < process->watch_lists->len; i++) {
        const GArray *watches = ((const WatchList *)process->watch_lists->pdata[i])->watches;
        for (unsigned w = 0; w < watches->len; w++)
            g_hash_table_add(fds, GINT_TO_POINTER(g_array_index(watches, Watch, w).fd));
    }
    for (unsigned i = 0; i < process->channels->len; i++) {
        Channel *channel = &g_array_index(process->channels, Channel, i);
        if (g_hash_table_contains(fds, GINT_TO_POINTER(channel->fd)))
            g_hash_table_add(inodes, &channel->inode);
    }
}

static Neglect neglect_of(const Channel *channel, bool is_watched)
{
    if (channel->kind != CHANNEL_ACCEPTED || channel->fd < FIRST_OWN_FD ||
        channel->quiet_ns < NS_PER_SECOND)
        return NEGLECT_NONE;
    if (channel->state == CHANNEL_PEER_CLOSED)
        return NEGLECT_CLOSED;
    return channel->last_speaker == SPEAKER_PEER ? NEGLECT_UNANSWERED
           : is_watched                          ? NEGLECT_NONE
                                                 : NEGLECT_UNWATCHED;
}

static void append_neglect(GString *text, Neglect neglect, const Backlog *backlog)
{
    static const char *const words[] = {
        [NEGLECT_UNANSWERED] = " spoke last, and has had no answer for ",
        [NEGLECT_CLOSED] =
            " has closed its connection, but the server has not, and it has been quiet for ",
        [NEGLECT_UNWATCHED] =
            " has a connection that no thread watches, and it has been quiet for ",
    };
    g_string_append(text, "the client at ");
    append_channel(text, backlog->oldest);
    g_string_append(text, words[neglect]);
    append_age(text, backlog->age_ns);
    if (backlog->count > 1)
        g_string_append_printf(text, " (%" G_GUINT64_FORMAT " clients are in that state)",
                               backlog->count);
    g_string_append_c(text, '.');
}

Neglect append_neglected(GString *text, const WaitProcess *process)
{
    g_autoptr(GHashTable) watched = g_hash_table_new(g_int64_hash, g_int64_equal);
    const ProcessEvidence *evidence = process->evidence;
    if (!evidence)
        return NEGLECT_NONE;
    add_watched_inodes(watched, evidence);
    Backlog backlogs[NEGLECT_NONE + 1] = {0};
    for (unsigned i = 0; i < evidence->channels->len; i++) {
        const Channel *channel = &g_array_index(evidence->channels, Channel, i);
        bool is_watched = !evidence->is_complete || g_hash_table_contains(watched, &channel->inode);
        add_to_backlog(&backlogs[neglect_of(channel, is_watched)], channel, channel->quiet_ns, 1);
    }
    for (Neglect neglect = 0; neglect < NEGLECT_NONE; neglect++)
        if (backlogs[neglect].oldest) {
            append_neglect(text, neglect, &backlogs[neglect]);
            return neglect;
        }
    return NEGLECT_NONE;
}
