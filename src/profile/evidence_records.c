#include "profile/evidence_records.h"

#include <string.h>

#include "profile/recorder.h"
#include "profile/replay_state.h"

#define CHANNEL_FORMAT "{s:i, s:s, s:s, s:s, s:I, s:I, s:s, s:I, s:I, s:I, s:I, s:I, s:I, s:o, s:b}"

enum {
    MAX_PEER_SIZE = 4 * 1024 * 1024,
};

static json_t *ids_json(const GArray *ids)
{
    json_t *list = json_array();
    for (unsigned i = 0; i < ids->len; i++)
        json_array_append_new(list, json_integer(g_array_index(ids, pid_t, i)));
    return list;
}

static json_t *channel_record(const Channel *channel)
{
    json_t *peers = json_array();
    for (unsigned i = 0; i < channel->peer_count; i++)
        json_array_append_new(peers, json_pack("[i, i, s]", channel->peers[i].pid,
                                               channel->peers[i].tid, channel->peers[i].program));
    return json_pack(
        "[s, " CHANNEL_FORMAT "]", "channel", "fd", channel->fd, "kind",
        channel_kinds.names[channel->kind], "state", channel_states.names[channel->state], "name",
        channel->name, "inode", (json_int_t)channel->inode, "peer_inode",
        (json_int_t)channel->peer_inode, "last_speaker", speakers.names[channel->last_speaker],
        "quiet_ns", (json_int_t)channel->quiet_ns, "sent", (json_int_t)channel->sent, "received",
        (json_int_t)channel->received, "unread", (json_int_t)channel->unread, "unread_ns",
        (json_int_t)channel->unread_ns, "unsent", (json_int_t)channel->unsent, "peers", peers,
        "more_peers", channel->may_have_more_peers);
}

static json_t *watch_record(const WatchList *list)
{
    json_t *watches = json_array();
    for (unsigned i = 0; i < list->watches->len; i++) {
        const Watch *watch = &g_array_index(list->watches, Watch, i);
        json_array_append_new(watches, json_pack("[i, i]", watch->fd, watch->flow));
    }
    return json_pack("[s, o, o]", "watch", ids_json(list->tids), watches);
}

static void add_process_records(json_t *records, const ProcessEvidence *process)
{
    json_array_append_new(
        records, json_pack("[s, {s:i, s:i, s:b, s:b, s:b, s:o}]", "evidence", "pid", process->pid,
                           "parent", process->parent, "complete", process->is_complete,
                           "catches_alarm", process->catches_alarm, "awaits_signals",
                           process->awaits_signals, "children", ids_json(process->children)));
    for (unsigned i = 0; i < process->channels->len; i++)
        json_array_append_new(records,
                              channel_record(&g_array_index(process->channels, Channel, i)));
    for (unsigned i = 0; i < process->watch_lists->len; i++)
        json_array_append_new(records, watch_record(process->watch_lists->pdata[i]));
}

static bool add_lines(const char *text, size_t size, bool flush G_GNUC_UNUSED, void *lines)
{
    g_string_append_len(lines, text, (gssize)size);
    return true;
}

/* A peer is one line, and a line that is too long would make the whole recording unreadable. */
static void add_peer_record(json_t *records, const Profile *peer)
{
    g_autoptr(GString) lines = g_string_new(NULL);
    recording_write(peer, (RecordingSink){add_lines, lines});
    if (lines->len <= MAX_PEER_SIZE)
        json_array_append_new(records, json_pack("[s, s]", "peer", lines->str));
}

json_t *evidence_records(const Evidence *evidence)
{
    json_t *records = json_array();
    for (unsigned i = 0; i < evidence->processes->len; i++)
        add_process_records(records, evidence->processes->pdata[i]);
    for (unsigned i = 0; i < evidence->wakeups->len; i++) {
        const Wakeups *wakeups = &g_array_index(evidence->wakeups, Wakeups, i);
        json_array_append_new(
            records, json_pack("[s, i, I]", "wakeups", wakeups->tid, (json_int_t)wakeups->count));
    }
    for (unsigned i = 0; i < evidence->peers->len; i++)
        add_peer_record(records, evidence->peers->pdata[i]);
    return records;
}

static void read_ids(const json_t *list, GArray *ids)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        pid_t id = (pid_t)json_integer_value(json_array_get(list, i));
        g_array_append_val(ids, id);
    }
}

static bool read_process(Profile *profile, json_t *record)
{
    int pid, parent, complete, catches_alarm, awaits_signals;
    json_t *children;
    if (json_unpack(json_array_get(record, 1), "{s:i, s:i, s:b, s:b, s:b, s:o}", "pid", &pid,
                    "parent", &parent, "complete", &complete, "catches_alarm", &catches_alarm,
                    "awaits_signals", &awaits_signals, "children", &children) != 0)
        return false;
    ProcessEvidence *process = evidence_add_process(profile_evidence(profile), pid);
    process->parent = parent;
    process->is_complete = complete;
    process->catches_alarm = catches_alarm;
    process->awaits_signals = awaits_signals;
    read_ids(children, process->children);
    return true;
}

static ProcessEvidence *last_process(Profile *profile)
{
    const GPtrArray *processes = profile_evidence(profile)->processes;
    return processes->len ? processes->pdata[processes->len - 1] : NULL;
}

static bool read_peers(Profile *profile, const json_t *list, Channel *channel)
{
    channel->peer_count = (unsigned)MIN(json_array_size(list), (size_t)MAX_HOLDERS);
    for (unsigned i = 0; i < channel->peer_count; i++) {
        Holder *peer = &channel->peers[i];
        if (json_unpack(json_array_get(list, i), "[i, i, s]", &peer->pid, &peer->tid,
                        &peer->program) != 0)
            return false;
        peer->program = profile_string(profile, peer->program);
    }
    return true;
}

static bool read_channel(Profile *profile, json_t *record)
{
    const char *kind, *state, *name, *speaker;
    json_int_t inode, peer_inode, quiet_ns, sent, received, unread, unread_ns, unsent;
    json_t *peers;
    int fd, more_peers;
    if (!last_process(profile) ||
        json_unpack(json_array_get(record, 1), CHANNEL_FORMAT, "fd", &fd, "kind", &kind, "state",
                    &state, "name", &name, "inode", &inode, "peer_inode", &peer_inode,
                    "last_speaker", &speaker, "quiet_ns", &quiet_ns, "sent", &sent, "received",
                    &received, "unread", &unread, "unread_ns", &unread_ns, "unsent", &unsent,
                    "peers", &peers, "more_peers", &more_peers) != 0)
        return false;
    Channel channel = {
        .fd = fd,
        .kind = (ChannelKind)replay_detail_named(profile, &channel_kinds, kind),
        .state = (ChannelState)replay_detail_named(profile, &channel_states, state),
        .name = profile_string(profile, name),
        .inode = inode,
        .peer_inode = peer_inode,
        .last_speaker = (Speaker)replay_detail_named(profile, &speakers, speaker),
        .quiet_ns = CLAMP(quiet_ns, -1, MAX_AMOUNT),
        .sent = CLAMP(sent, 0, MAX_AMOUNT),
        .received = CLAMP(received, 0, MAX_AMOUNT),
        .unread = CLAMP(unread, 0, G_MAXUINT32),
        .unread_ns = CLAMP(unread_ns, -1, MAX_AMOUNT),
        .unsent = CLAMP(unsent, 0, G_MAXUINT32),
        .may_have_more_peers = more_peers,
    };
    if (!read_peers(profile, peers, &channel))
        return false;
    g_array_append_val(last_process(profile)->channels, channel);
    return true;
}

static bool read_watch(Profile *profile, json_t *record)
{
    if (!last_process(profile))
        return false;
    WatchList *list = evidence_add_watch_list(last_process(profile));
    read_ids(json_array_get(record, 1), list->tids);
    const json_t *watches = json_array_get(record, 2);
    for (size_t i = 0; i < json_array_size(watches); i++) {
        int fd, flow;
        if (json_unpack(json_array_get(watches, i), "[i, i]", &fd, &flow) != 0 || flow < 0 ||
            flow > FLOW_OUT)
            return false;
        g_array_append_vals(list->watches, &(Watch){fd, (Flow)flow}, 1);
    }
    return true;
}

static bool read_wakeups(Profile *profile, json_t *record)
{
    json_int_t count = json_integer_value(json_array_get(record, 2));
    Wakeups wakeups = {(pid_t)json_integer_value(json_array_get(record, 1)),
                       CLAMP(count, 0, G_MAXUINT32)};
    g_array_append_val(profile_evidence(profile)->wakeups, wakeups);
    return true;
}

static bool replay_text(Profile *profile, const char *text, bool *is_newer)
{
    g_autoptr(Replay) replay = replay_new(profile);
    for (const char *end; (end = strchr(text, '\n')); text = end + 1) {
        g_autofree char *problem = replay_line(replay, text, (size_t)(end - text));
        *is_newer = problem && strstr(problem, REPLAY_NEWER);
        if (problem)
            return false;
    }
    replay_flush(replay);
    return replay_has_ended(replay) && profile->threads->len > 0 &&
           profile->origin == ORIGIN_ATTACHED && profile->unit == UNIT_NANOSECONDS;
}

static bool read_peer(Profile *profile, json_t *record)
{
    GPtrArray *peers = profile_evidence(profile)->peers;
    const char *text = json_string_value(json_array_get(record, 1));
    if (!text || profile->is_peer || peers->len == MAX_PEER_PROFILES)
        return false;
    g_autoptr(Profile) peer = profile_new();
    peer->is_peer = true;
    peer->without_commands = profile->without_commands;
    bool is_newer = false, is_read = replay_text(peer, text, &is_newer);
    if (is_read)
        g_ptr_array_add(peers, g_steal_pointer(&peer));
    if (is_newer)
        replay_note_newer(profile);
    return is_read || is_newer;
}

bool evidence_read_record(Profile *profile, const char *tag, json_t *record)
{
    static const struct {
        const char *tag;
        bool (*read)(Profile *profile, json_t *record);
    } readers[] = {
        {"evidence", read_process}, {"channel", read_channel}, {"watch", read_watch},
        {"wakeups", read_wakeups},  {"peer", read_peer},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(readers); i++)
        if (g_str_equal(tag, readers[i].tag))
            return readers[i].read(profile, record);
    return true;
}
