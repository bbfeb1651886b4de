#include "waits/sock_diag.h"

#include <fcntl.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/tcp.h>
#include <linux/unix_diag.h>
#include <netinet/in.h>
#include <pthread.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/clock.h"
#include "process/procfs.h"

#define MAX_DUMP_NS (200 * NS_PER_MS)
#define MIN_SEARCH_NS_FOR_DUMP (2 * NS_PER_MS)
#define DUMP_LIFETIME_NS NS_PER_SECOND

enum {
    REPLY_SIZE = 32768,
    /* These are in <netinet/tcp.h>, which conflicts with the kernel's newer struct tcp_info. */
    STATE_SYN_RECV = 3,
    STATE_TIME_WAIT = 6,
    STATE_LISTEN = 10,
    STATE_NEW_SYN_RECV = 12,
};

struct SockDiag {
    char *namespace; /* the network namespace that `fd` was opened in */
    int fd;
    /* The kernel walks all Unix sockets to find one, so many look-ups are served from one dump. */
    GHashTable *dumped; /* UnixSocket, by inode */
    int64_t dumped_at, dump_ns;
    int64_t search_ns; /* spent on single look-ups since then */
};

static void unix_socket_free(void *data)
{
    g_free(((UnixSocket *)data)->name);
    g_free(data);
}

SockDiag *sock_diag_new(void)
{
    SockDiag *diag = g_new(SockDiag, 1);
    *diag =
        (SockDiag){.fd = -1, .dumped = g_hash_table_new_full(NULL, NULL, NULL, unix_socket_free)};
    return diag;
}

static void disconnect(SockDiag *diag)
{
    if (diag->fd >= 0)
        close(diag->fd);
    g_clear_pointer(&diag->namespace, g_free);
    diag->fd = -1;
}

void sock_diag_free(SockDiag *diag)
{
    disconnect(diag);
    g_hash_table_unref(diag->dumped);
    g_free(diag);
}

/*
 * If setns(2) fails, the socket is opened in our own namespace. That cannot give a wrong answer,
 * because a socket's inode belongs to only one namespace.
 */
static void *open_in_namespace(void *tid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/ns/net", GPOINTER_TO_INT(tid));
    int namespace = open(path, O_RDONLY | O_CLOEXEC);
    if (namespace >= 0) {
        setns(namespace, CLONE_NEWNET);
        close(namespace);
    }
    return GINT_TO_POINTER(socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG));
}

/* A temporary thread calls setns(2), so that no other thread has to switch back afterwards. */
static void connect_for(SockDiag *diag, pid_t tid)
{
    g_autofree char *namespace = procfs_read_link("/proc/%d/ns/net", tid);
    if (g_strcmp0(namespace, diag->namespace) == 0)
        return;
    disconnect(diag);
    pthread_t thread;
    void *fd;
    if (pthread_create(&thread, NULL, open_in_namespace, GINT_TO_POINTER(tid)) == 0 &&
        pthread_join(thread, &fd) == 0) {
        diag->namespace = g_steal_pointer(&namespace);
        diag->fd = GPOINTER_TO_INT(fd);
    }
}

typedef void (*ReplyFunction)(Bytes body, void *data);

/* Returns whether more replies will follow. */
static bool read_replies(Bytes bytes, ReplyFunction on_reply, void *data)
{
    struct nlmsghdr header = {0};
    while (bytes_read(bytes, 0, &header, sizeof header) && header.nlmsg_len >= sizeof header) {
        if (header.nlmsg_type != SOCK_DIAG_BY_FAMILY)
            return false;
        on_reply(bytes_slice(bytes, sizeof header, header.nlmsg_len - sizeof header), data);
        bytes = bytes_after(bytes, NLMSG_ALIGN(header.nlmsg_len));
    }
    return header.nlmsg_flags & NLM_F_MULTI;
}

/* The kernel queues each reply before the last send(2) or recv(2) returns, so none need wait. */
static void request(SockDiag *diag, pid_t tid, Bytes body, bool is_dump, ReplyFunction on_reply,
                    void *data)
{
    connect_for(diag, tid);
    struct nlmsghdr header = {.nlmsg_len = (uint32_t)(sizeof header + body.size),
                              .nlmsg_type = SOCK_DIAG_BY_FAMILY,
                              .nlmsg_flags = NLM_F_REQUEST | (is_dump ? NLM_F_DUMP : 0)};
    struct iovec parts[] = {{&header, sizeof header}, {(void *)body.data, body.size}};
    if (diag->fd < 0 || writev(diag->fd, parts, G_N_ELEMENTS(parts)) < 0)
        return;
    g_autofree uint8_t *reply = g_malloc(REPLY_SIZE);
    for (int64_t start = clock_now(); clock_now() - start < MAX_DUMP_NS;) {
        ssize_t size = recv(diag->fd, reply, REPLY_SIZE, MSG_DONTWAIT);
        if (size <= 0 || !read_replies(bytes_of(reply, (size_t)size), on_reply, data))
            return;
    }
    disconnect(diag); /* or the rest of the dump would be taken for the next reply */
}

/* Returns the payload of the attribute of that type; it is empty if there is none. */
static Bytes find_attribute(Bytes attributes, unsigned type)
{
    struct rtattr header;
    while (bytes_read(attributes, 0, &header, sizeof header) && header.rta_len >= sizeof header) {
        if (header.rta_type == type)
            return bytes_slice(attributes, sizeof header, header.rta_len - sizeof header);
        attributes = bytes_after(attributes, RTA_ALIGN(header.rta_len));
    }
    return (Bytes){0};
}

static char *name_from(Bytes name)
{
    const char *text = (const char *)name.data;
    if (name.size == 0)
        return NULL;
    return text[0] ? g_strndup(text, name.size)
                   : g_strdup_printf("@%.*s", (int)name.size - 1, text + 1);
}

typedef struct {
    uint64_t client; /* if not 0, only the listener that has this client is wanted */
    UnixSocket found;
} UnixSearch;

static bool has_client(Bytes clients, uint64_t client)
{
    for (size_t at = 0; at < clients.size; at += sizeof(uint32_t))
        if (bytes_u32(clients, at) == client)
            return true;
    return false;
}

static void take_unix(Bytes body, void *data)
{
    UnixSearch *search = data;
    struct unix_diag_msg message;
    Bytes attributes = bytes_after(body, sizeof message);
    Bytes clients = find_attribute(attributes, UNIX_DIAG_ICONS);
    if (search->found.is_found || !bytes_read(body, 0, &message, sizeof message) ||
        (search->client && !has_client(clients, search->client)))
        return;
    search->found = (UnixSocket){
        .name = name_from(find_attribute(attributes, UNIX_DIAG_NAME)),
        .is_found = true,
        .listening = message.udiag_state == STATE_LISTEN,
        .is_datagram = message.udiag_type == SOCK_DGRAM,
        .inode = message.udiag_ino,
        .peer_inode = bytes_u32(find_attribute(attributes, UNIX_DIAG_PEER), 0),
        .first_client = bytes_u32(clients, 0),
        .unread = bytes_u32(find_attribute(attributes, UNIX_DIAG_RQLEN), 0),
    };
}

/* Only a dump filters by `states`, and only a single look-up by `inode`. */
static struct unix_diag_req unix_request(uint64_t inode, uint32_t states)
{
    return (struct unix_diag_req){
        .sdiag_family = AF_UNIX,
        .udiag_states = states,
        .udiag_ino = (uint32_t)inode,
        .udiag_show = UDIAG_SHOW_NAME | UDIAG_SHOW_PEER | UDIAG_SHOW_ICONS | UDIAG_SHOW_RQLEN,
        .udiag_cookie = {~0U, ~0U},
    };
}

static UnixSocket search_unix(SockDiag *diag, pid_t tid, uint64_t inode, uint64_t client)
{
    struct unix_diag_req body = unix_request(inode, 1U << STATE_LISTEN);
    UnixSearch search = {.client = client};
    request(diag, tid, bytes_of(&body, sizeof body), client != 0, take_unix, &search);
    return search.found;
}

/* Any other socket may be about to connect or listen. */
static void keep_if_settled(Bytes body, void *dumped)
{
    UnixSearch search = {0};
    take_unix(body, &search);
    if (search.found.peer_inode || search.found.listening)
        g_hash_table_insert(dumped, GSIZE_TO_POINTER(search.found.inode),
                            g_memdup2(&search.found, sizeof search.found));
    else
        g_free(search.found.name);
}

static void dump_unix(SockDiag *diag, pid_t tid)
{
    struct unix_diag_req body = unix_request(0, ~0U);
    g_hash_table_remove_all(diag->dumped);
    diag->dumped_at = clock_now();
    request(diag, tid, bytes_of(&body, sizeof body), true, keep_if_settled, diag->dumped);
    diag->dump_ns = clock_now() - diag->dumped_at;
    diag->search_ns = 0;
}

/* A dump is made once single look-ups have cost as much, so it at most doubles the time. */
UnixSocket sock_diag_unix(SockDiag *diag, pid_t tid, uint64_t inode)
{
    if (diag->search_ns > MAX(diag->dump_ns, MIN_SEARCH_NS_FOR_DUMP))
        dump_unix(diag, tid);
    int64_t start = clock_now();
    const UnixSocket *known = g_hash_table_lookup(diag->dumped, GSIZE_TO_POINTER(inode));
    if (known && start - diag->dumped_at < DUMP_LIFETIME_NS) {
        UnixSocket copy = *known;
        copy.name = g_strdup(known->name);
        return copy;
    }
    UnixSocket found = search_unix(diag, tid, inode, 0);
    diag->search_ns += clock_now() - start;
    return found;
}

UnixSocket sock_diag_unix_listener(SockDiag *diag, pid_t tid, uint64_t client)
{
    return search_unix(diag, tid, 0, client);
}

static void take_tcp(Bytes body, void *sockets)
{
    TcpSocket socket;
    struct tcp_info info = {0};
    if (!bytes_read(body, 0, &socket.socket, sizeof socket.socket))
        return;
    Bytes payload = find_attribute(bytes_after(body, sizeof socket.socket), INET_DIAG_INFO);
    bytes_read(payload, 0, &info, MIN(payload.size, sizeof info));
    socket.sent_ms_ago = info.tcpi_last_data_sent;
    socket.received_ms_ago = info.tcpi_last_data_recv;
    socket.acked_ms_ago = info.tcpi_last_ack_recv;
    socket.bytes_acked = info.tcpi_bytes_acked;
    socket.bytes_received = info.tcpi_bytes_received;
    socket.bytes_sent = info.tcpi_bytes_sent - info.tcpi_bytes_retrans;
    g_array_append_val(sockets, socket);
}

GArray *sock_diag_tcp(SockDiag *diag, pid_t tid)
{
    static const uint8_t families[] = {AF_INET, AF_INET6};
    GArray *sockets = g_array_new(false, false, sizeof(TcpSocket));
    for (size_t i = 0; i < G_N_ELEMENTS(families); i++) {
        struct inet_diag_req_v2 body = {
            .sdiag_family = families[i],
            .sdiag_protocol = IPPROTO_TCP,
            .idiag_ext = 1U << (INET_DIAG_INFO - 1),
            .idiag_states =
                ~(1U << STATE_SYN_RECV | 1U << STATE_TIME_WAIT | 1U << STATE_NEW_SYN_RECV),
        };
        request(diag, tid, bytes_of(&body, sizeof body), true, take_tcp, sockets);
    }
    return sockets;
}
