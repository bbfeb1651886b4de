/* What the kernel's counters for a TCP socket are taken to mean. */
#include "waits/tcp_table.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>

#include "base/clock.h"
#include "support/suites.h"

enum {
    SERVER_PORT = 80,
    CLIENT_PORT = 40000,
};

static TcpSocket on_loopback(TcpSocket tcp, int state, unsigned port, unsigned remote_port,
                             uint32_t inode)
{
    tcp.socket.idiag_family = AF_INET;
    tcp.socket.idiag_state = (uint8_t)state;
    tcp.socket.idiag_inode = inode;
    tcp.socket.id.idiag_sport = htons((uint16_t)port);
    tcp.socket.id.idiag_dport = htons((uint16_t)remote_port);
    tcp.socket.id.idiag_src[0] = tcp.socket.id.idiag_dst[0] = htonl(INADDR_LOOPBACK);
    return tcp;
}

/* Describes the socket that has inode 1. */
static Channel describe(Profile *profile, const TcpSocket *sockets, unsigned count)
{
    g_autoptr(TcpTable) table = tcp_table_new(
        g_array_append_vals(g_array_new(false, false, sizeof *sockets), sockets, count));
    Channel channel = channel_of(3, CHANNEL_OTHER);
    channel.inode = 1;
    ck_assert(tcp_table_describe(table, profile, &channel));
    return channel;
}

static const struct {
    TcpSocket tcp;
    Speaker speaker;
} exchanges[] = {
    {{.bytes_acked = 1}, SPEAKER_NOBODY},
    {{.bytes_acked = 80, .bytes_sent = 79}, SPEAKER_SELF},
    {{.bytes_acked = 1, .bytes_received = 9}, SPEAKER_PEER},
    {{{0}, 7000, 9000, 7000, 80, 9, 79}, SPEAKER_SELF},
    {{{0}, 9000, 7000, 7000, 80, 9, 79}, SPEAKER_PEER},
    {{{0}, 7000, 7000, 6960, 80, 9, 79}, SPEAKER_SELF}, /* a delayed acknowledgement */
    {{{0}, 7000, 7000, 7000, 80, 9, 79}, SPEAKER_UNKNOWN},
    {{{0}, 7000, 7000, 1000, 80, 9, 79}, SPEAKER_UNKNOWN}, /* a keepalive */
};

TEST_EACH(who_spoke_last_is_read_from_the_counters, G_N_ELEMENTS(exchanges))
{
    g_autoptr(Profile) profile = profile_new();
    TcpSocket client = on_loopback(exchanges[_i].tcp, TCP_ESTABLISHED, CLIENT_PORT, SERVER_PORT, 1);
    Channel channel = describe(profile, &client, 1);
    ck_assert_int_eq(channel.kind, CHANNEL_OUTGOING);
    ck_assert_str_eq(channel.name, "127.0.0.1:80");
    ck_assert_int_eq(channel.last_speaker, exchanges[_i].speaker);
}

TEST(a_fin_is_not_an_unread_request)
{
    g_autoptr(Profile) profile = profile_new();
    TcpSocket server = on_loopback((TcpSocket){.socket.idiag_rqueue = 1, .bytes_received = 1},
                                   TCP_CLOSE_WAIT, SERVER_PORT, CLIENT_PORT, 1);
    Channel channel = describe(profile, &server, 1);
    ck_assert_int_eq(channel.kind, CHANNEL_ACCEPTED);
    ck_assert_int_eq(channel.state, CHANNEL_PEER_CLOSED);
    ck_assert_int_eq(channel.unread, 0);
}

TEST_EACH(a_listeners_queue_is_as_old_as_can_be_proved, 2)
{
    g_autoptr(Profile) profile = profile_new();
    TcpSocket sockets[] = {
        on_loopback((TcpSocket){.socket.idiag_rqueue = 1}, TCP_LISTEN, SERVER_PORT, 0, 1),
        on_loopback((TcpSocket){.sent_ms_ago = 9000}, TCP_ESTABLISHED, SERVER_PORT, CLIENT_PORT, 0),
        on_loopback((TcpSocket){.sent_ms_ago = 10}, TCP_ESTABLISHED, SERVER_PORT, CLIENT_PORT + 1,
                    0),
        on_loopback((TcpSocket){.socket.idiag_rqueue = 1}, TCP_LISTEN, SERVER_PORT, 0, 2),
    };
    ck_assert_int_eq(describe(profile, sockets, 3 + (unsigned)_i).unread_ns,
                     (_i ? 10 : 9000) * NS_PER_MS);
}

TEST(the_other_end_of_an_unaccepted_connection_is_its_listener)
{
    g_autoptr(Profile) profile = profile_new();
    TcpSocket sockets[] = {
        on_loopback((TcpSocket){.bytes_acked = 1}, TCP_ESTABLISHED, CLIENT_PORT, SERVER_PORT, 1),
        on_loopback((TcpSocket){0}, TCP_ESTABLISHED, SERVER_PORT, CLIENT_PORT, 0),
        on_loopback((TcpSocket){.socket.idiag_rqueue = 1}, TCP_LISTEN, SERVER_PORT, 0, 2),
    };
    Channel channel = describe(profile, sockets, 3);
    ck_assert_int_eq(channel.state, CHANNEL_UNACCEPTED);
    ck_assert_int_eq(channel.peer_inode, 2);
}
