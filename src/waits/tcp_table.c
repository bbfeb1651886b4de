#include "waits/tcp_table.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>

#include "base/units.h"
#include "waits/sockets.h"

enum {
    /* Linux delays an acknowledgement by 40 to 200 ms if it has no data to send with it. */
    MIN_DELAYED_ACK_MS = 30,
    MAX_DELAYED_ACK_MS = 250,
};

/* The sockets on one local port that listen, or wait to be accepted. */
typedef struct {
    const TcpSocket *listener; /* of those with a queue, if any has one */
    unsigned queue_count;
    const TcpSocket *oldest, *newest; /* of the unaccepted ones */
} Port;

struct TcpTable {
    GArray *sockets;
    GHashTable *by_inode, *by_endpoints; /* TcpSocket */
    GHashTable *ports;                   /* Port, by its number in network order */
};

static char *local_endpoint(const TcpSocket *tcp)
{
    const struct inet_diag_sockid *id = &tcp->socket.id;
    return socket_endpoint(id->idiag_src, tcp->socket.idiag_family == AF_INET6,
                           ntohs(id->idiag_sport));
}

static char *remote_endpoint(const TcpSocket *tcp)
{
    const struct inet_diag_sockid *id = &tcp->socket.id;
    return socket_endpoint(id->idiag_dst, tcp->socket.idiag_family == AF_INET6,
                           ntohs(id->idiag_dport));
}

static char *endpoints_key(const TcpSocket *tcp, bool is_reversed)
{
    g_autofree char *local = local_endpoint(tcp), *remote = remote_endpoint(tcp);
    return g_strconcat(is_reversed ? remote : local, " ", is_reversed ? local : remote, NULL);
}

/* A socket that its owner has closed has no inode either, but is in a later state. */
static bool is_unaccepted(const TcpSocket *tcp)
{
    return tcp->socket.idiag_inode == 0 && (tcp->socket.idiag_state == TCP_ESTABLISHED ||
                                            tcp->socket.idiag_state == TCP_CLOSE_WAIT);
}

static Port *find_port(const TcpTable *table, const TcpSocket *tcp)
{
    return g_hash_table_lookup(table->ports, GUINT_TO_POINTER(tcp->socket.id.idiag_sport));
}

/* An unaccepted socket has sent nothing, so its `sent_ms_ago` is its age. */
static void add_to_port(TcpTable *table, const TcpSocket *tcp)
{
    Port *port = find_port(table, tcp);
    if (!port) {
        port = g_new0(Port, 1);
        g_hash_table_insert(table->ports, GUINT_TO_POINTER(tcp->socket.id.idiag_sport), port);
    }
    if (tcp->socket.idiag_state == TCP_LISTEN) {
        port->queue_count += tcp->socket.idiag_rqueue > 0;
        if (!port->listener || tcp->socket.idiag_rqueue > 0)
            port->listener = tcp;
        return;
    }
    if (!port->oldest || tcp->sent_ms_ago > port->oldest->sent_ms_ago)
        port->oldest = tcp;
    if (!port->newest || tcp->sent_ms_ago < port->newest->sent_ms_ago)
        port->newest = tcp;
}

TcpTable *tcp_table_new(GArray *sockets)
{
    TcpTable *table = g_new(TcpTable, 1);
    *table = (TcpTable){sockets, g_hash_table_new(NULL, NULL),
                        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                        g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    for (unsigned i = 0; i < sockets->len; i++) {
        TcpSocket *tcp = &g_array_index(sockets, TcpSocket, i);
        g_hash_table_insert(table->by_inode, GUINT_TO_POINTER(tcp->socket.idiag_inode), tcp);
        g_hash_table_insert(table->by_endpoints, endpoints_key(tcp, false), tcp);
        if (tcp->socket.idiag_state == TCP_LISTEN || is_unaccepted(tcp))
            add_to_port(table, tcp);
    }
    return table;
}

void tcp_table_free(TcpTable *table)
{
    g_array_unref(table->sockets);
    g_hash_table_unref(table->by_inode);
    g_hash_table_unref(table->by_endpoints);
    g_hash_table_unref(table->ports);
    g_free(table);
}

/* NULL unless the other end is in the same namespace, as on loopback. */
static const TcpSocket *other_end(const TcpTable *table, const TcpSocket *tcp)
{
    g_autofree char *key = endpoints_key(tcp, true);
    return g_hash_table_lookup(table->by_endpoints, key);
}

/* If several listeners share the port, only the newest connection's age is true of each. */
static void describe_listener(const TcpTable *table, const TcpSocket *tcp, Channel *channel)
{
    const Port *port = find_port(table, tcp);
    const TcpSocket *waiting = port->queue_count > 1 ? port->newest : port->oldest;
    channel->kind = CHANNEL_LISTENER;
    channel->unread = tcp->socket.idiag_rqueue;
    if (channel->unread > 0 && waiting)
        channel->unread_ns = waiting->sent_ms_ago * NS_PER_MS;
}

/* The SYN that the connecting side sends counts as one byte that was acknowledged. */
static bool is_accepted(const TcpTable *table, const TcpSocket *tcp)
{
    const Port *port = find_port(table, tcp);
    if (tcp->socket.idiag_state == TCP_SYN_SENT)
        return false;
    if (tcp->socket.idiag_wqueue == 0 && tcp->bytes_acked == tcp->bytes_sent)
        return true;
    return port && port->listener;
}

/* Whether the last thing to arrive was the delayed acknowledgement of what was last sent. */
static bool got_only_ack(const TcpSocket *tcp)
{
    int64_t delay = (int64_t)tcp->received_ms_ago - tcp->acked_ms_ago;
    return delay >= MIN_DELAYED_ACK_MS && delay <= MAX_DELAYED_ACK_MS;
}

/* The times are in ticks of up to 10 ms, so a quick exchange leaves them equal. */
static Speaker last_speaker(const Channel *channel, const TcpSocket *tcp, const TcpSocket *peer)
{
    if (channel->sent == 0 || channel->received == 0)
        return channel->sent ? SPEAKER_SELF : channel->received ? SPEAKER_PEER : SPEAKER_NOBODY;
    if (tcp->sent_ms_ago != tcp->received_ms_ago)
        return tcp->sent_ms_ago < tcp->received_ms_ago ? SPEAKER_SELF : SPEAKER_PEER;
    if (channel->state == CHANNEL_PEER_CLOSED)
        return SPEAKER_UNKNOWN; /* its FIN came with an acknowledgement */
    if (got_only_ack(tcp))
        return SPEAKER_SELF;
    return peer && got_only_ack(peer) ? SPEAKER_PEER : SPEAKER_UNKNOWN;
}

static void describe_traffic(const TcpSocket *tcp, Channel *channel)
{
    /* The SYN and the FIN are counted as bytes. */
    int64_t syn = channel->kind == CHANNEL_OUTGOING, fin = channel->state == CHANNEL_PEER_CLOSED;
    channel->sent = MAX(MAX((int64_t)tcp->bytes_sent, (int64_t)tcp->bytes_acked - syn), 0);
    channel->received = MAX((int64_t)tcp->bytes_received - fin, 0);
    channel->unread = MAX(tcp->socket.idiag_rqueue - fin, 0);
    channel->unsent = tcp->socket.idiag_wqueue;
    channel->quiet_ns = MIN(tcp->sent_ms_ago, tcp->received_ms_ago) * NS_PER_MS;
    if (channel->unread > 0)
        channel->unread_ns = tcp->received_ms_ago * NS_PER_MS;
}

static void describe_connection(const TcpTable *table, const TcpSocket *tcp, Channel *channel)
{
    channel->kind = is_accepted(table, tcp) ? CHANNEL_ACCEPTED : CHANNEL_OUTGOING;
    if (tcp->socket.idiag_state == TCP_SYN_SENT) {
        channel->state = CHANNEL_CONNECTING;
        return;
    }
    const TcpSocket *peer = other_end(table, tcp);
    const Port *port = peer && is_unaccepted(peer) ? find_port(table, peer) : NULL;
    if (peer)
        channel->peer_inode = (port && port->listener ? port->listener : peer)->socket.idiag_inode;
    channel->state = tcp->socket.idiag_state == TCP_CLOSE_WAIT ? CHANNEL_PEER_CLOSED
                     : port                                    ? CHANNEL_UNACCEPTED
                                                               : CHANNEL_OPEN;
    describe_traffic(tcp, channel);
    channel->last_speaker = last_speaker(channel, tcp, peer);
}

bool tcp_table_describe(const TcpTable *table, Profile *profile, Channel *channel)
{
    const TcpSocket *tcp =
        channel->inode ? g_hash_table_lookup(table->by_inode, GSIZE_TO_POINTER(channel->inode))
                       : NULL;
    if (!tcp || tcp->socket.idiag_state == TCP_CLOSE)
        return false;
    bool is_listener = tcp->socket.idiag_state == TCP_LISTEN;
    g_autofree char *name = is_listener ? local_endpoint(tcp) : remote_endpoint(tcp);
    channel->name = profile_string(profile, name);
    if (is_listener)
        describe_listener(table, tcp, channel);
    else
        describe_connection(table, tcp, channel);
    return true;
}
