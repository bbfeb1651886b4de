#include "waits/channels.h"

#include <inttypes.h>
#include <string.h>

#include "waits/descriptors.h"
#include "waits/holders.h"
#include "waits/tcp_table.h"

enum {
    FIRST_EPHEMERAL_PORT = 32768,
};

struct ChannelReader {
    Waits *waits;
    SockDiag *diag;
    Sockets *sockets;
    Openers *openers;
    GHashTable *tcp_tables; /* TcpTable, by the name of its network namespace */
};

ChannelReader *channel_reader_new(Waits *waits)
{
    ChannelReader *reader = g_new(ChannelReader, 1);
    *reader = (ChannelReader){
        .waits = waits,
        .diag = sock_diag_new(),
        .sockets = sockets_new(),
        .openers = openers_new(waits->target),
        .tcp_tables =
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)tcp_table_free),
    };
    return reader;
}

void channel_reader_free(ChannelReader *reader)
{
    sock_diag_free(reader->diag);
    sockets_free(reader->sockets);
    openers_free(reader->openers);
    g_hash_table_unref(reader->tcp_tables);
    g_free(reader);
}

static const TcpTable *tcp_table_for(ChannelReader *reader, pid_t tid)
{
    g_autofree char *namespace = procfs_read_link("/proc/%d/ns/net", tid);
    const char *key = namespace ? namespace : "";
    TcpTable *table = g_hash_table_lookup(reader->tcp_tables, key);
    if (!table) {
        table = tcp_table_new(sock_diag_tcp(reader->diag, tid));
        g_hash_table_insert(reader->tcp_tables, g_strdup(key), table);
    }
    return table;
}

static void set_name(ChannelReader *reader, Channel *channel, const char *name)
{
    if (name)
        channel->name = profile_string(reader->waits->profile, name);
}

/* For UDP, and for TCP in a namespace that we may not enter. /proc gives only the addresses. */
static void describe_by_address(ChannelReader *reader, const Descriptor *descriptor, bool is_udp,
                                Channel *channel)
{
    const Socket *socket = sockets_describe(reader->sockets, descriptor);
    /* The descriptor may have been reused for another kind of socket. */
    const char *colon = socket->address ? strrchr(socket->address, ':') : NULL;
    if (!colon || !g_str_equal(socket->protocol, is_udp ? "UDP" : "TCP"))
        return;
    const char *remote = strstr(socket->address, " to ");
    uint64_t port = g_ascii_strtoull(colon + 1, NULL, 10);
    set_name(reader, channel, remote ? remote + strlen(" to ") : socket->address);
    if (is_udp && remote)
        channel->kind = CHANNEL_OUTGOING;
    else if (socket->listening || (is_udp && port < FIRST_EPHEMERAL_PORT))
        channel->kind = CHANNEL_LISTENER;
}

static void describe_unix_client(ChannelReader *reader, pid_t tid, const UnixSocket *own,
                                 Channel *channel)
{
    UnixSocket peer = own->peer_inode ? sock_diag_unix(reader->diag, tid, own->peer_inode)
                                      : sock_diag_unix_listener(reader->diag, tid, own->inode);
    g_autofree char *name = peer.name;
    if (!peer.is_found)
        return;
    channel->kind = name ? CHANNEL_OUTGOING : CHANNEL_PIPE;
    channel->state = peer.listening ? CHANNEL_UNACCEPTED : CHANNEL_OPEN;
    channel->peer_inode = (int64_t)peer.inode;
    set_name(reader, channel, name);
}

/* An accepted socket has its listener's name. A client's has none, or one from the kernel. */
static void describe_unix(ChannelReader *reader, pid_t tid, Channel *channel)
{
    UnixSocket own = sock_diag_unix(reader->diag, tid, (uint64_t)channel->inode);
    g_autofree char *name = own.name;
    channel->unread = own.is_datagram ? 0 : own.unread;
    if (name && (own.listening || !g_regex_match_simple("^@[0-9a-f]{5}$", name, 0, 0))) {
        channel->kind = own.listening || (own.is_datagram && !own.peer_inode) ? CHANNEL_LISTENER
                        : own.is_datagram                                     ? CHANNEL_OUTGOING
                                                                              : CHANNEL_ACCEPTED;
        channel->peer_inode = (int64_t)(own.listening ? own.first_client : own.peer_inode);
        set_name(reader, channel, name);
    } else if (own.is_found) {
        describe_unix_client(reader, tid, &own, channel);
    }
}

static void describe_socket(ChannelReader *reader, const Descriptor *descriptor, Channel *channel)
{
    g_autofree char *protocol = socket_protocol(descriptor);
    bool is_tcp = g_str_has_prefix(protocol, "TCP"), is_udp = g_str_has_prefix(protocol, "UDP");
    if (is_tcp &&
        tcp_table_describe(tcp_table_for(reader, descriptor->tid), reader->waits->profile, channel))
        return;
    if (is_tcp || is_udp)
        describe_by_address(reader, descriptor, is_udp, channel);
    else if (g_str_has_prefix(protocol, "UNIX"))
        describe_unix(reader, descriptor->tid, channel);
}

static ChannelKind kind_by_link(const Descriptor *descriptor)
{
    const char *link = descriptor->link;
    if (descriptor->type == DESCRIPTOR_PIPE)
        return link[0] == '/' ? CHANNEL_FIFO : CHANNEL_PIPE;
    if (descriptor->type == DESCRIPTOR_EVENT)
        return strstr(link, "notify") ? CHANNEL_NOTIFY : CHANNEL_WAKEUP;
    bool is_terminal = g_str_has_prefix(link, "/dev/pts/") || g_str_has_prefix(link, "/dev/tty") ||
                       g_str_equal(link, "/dev/console");
    return is_terminal && !g_str_has_suffix(link, "ptmx") ? CHANNEL_TERMINAL : CHANNEL_OTHER;
}

Channel channel_read(ChannelReader *reader, const Descriptor *descriptor)
{
    Channel channel = channel_of(descriptor->fd, kind_by_link(descriptor));
    channel.inode = (int64_t)descriptor->inode;
    set_name(reader, &channel, descriptor->link);
    if (descriptor->type == DESCRIPTOR_PIPE)
        channel.peer_inode = channel.inode;
    if (descriptor->type == DESCRIPTOR_SOCKET)
        describe_socket(reader, descriptor, &channel);
    return channel;
}

void channel_find_peers(ChannelReader *reader, const Descriptor *descriptor, pid_t pid, Flow flow,
                        Channel *channel)
{
    g_autofree char *link = g_strdup_printf("socket:[%" PRId64 "]", channel->peer_inode);
    PipeEnd end = {descriptor, flow == FLOW_OUT ? FLOW_OUT : FLOW_IN};
    OpenerQuery query = descriptor->type == DESCRIPTOR_PIPE
                            ? pipe_end_query(&end, pid)
                            : (OpenerQuery){.link = link, .waiter_pid = pid};
    query.is_exhaustive = true;
    g_autoptr(GArray) pids = openers_find(reader->openers, &query, MAX_HOLDERS);
    Wait found = {0};
    for (unsigned i = 0; i < pids->len; i++)
        holders_add_process(reader->waits, &found, g_array_index(pids, pid_t, i));
    channel->may_have_more_peers = !openers_saw_all(reader->openers);
    channel->peer_count = found.holder_count;
    memcpy(channel->peers, found.holders, sizeof channel->peers);
}
