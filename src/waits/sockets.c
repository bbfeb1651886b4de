#include "waits/sockets.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>
#include <sys/xattr.h>

#include "base/budget.h"
#include "process/procfs.h"
#include "waits/sock_diag.h"

#define MAX_TABLE_READ_NS (100 * NS_PER_MS)

enum {
    MAX_CACHED_SOCKETS = 65536,
    /*
     * A line of /proc/net/tcp is "slot: local remote state queues timer retries uid timeout inode".
     */
    LOCAL_FIELD = 1,
    REMOTE_FIELD = 2,
    STATE_FIELD = 3,
    INODE_FIELD = 9,
    HEX_DIGITS_PER_WORD = 8,
};

struct Sockets {
    GHashTable *by_inode; /* Socket, for those that are not expected to change */
    Socket uncached;      /* the latest result that may still change */
    SockDiag *diag;
    Budget budget;
};

static void socket_free(void *data)
{
    Socket *socket = data;
    g_free(socket->address);
    g_free(socket);
}

Sockets *sockets_new(void)
{
    Sockets *sockets = g_new0(Sockets, 1);
    sockets->by_inode = g_hash_table_new_full(NULL, NULL, NULL, socket_free);
    sockets->diag = sock_diag_new();
    return sockets;
}

void sockets_free(Sockets *sockets)
{
    g_hash_table_unref(sockets->by_inode);
    g_free(sockets->uncached.address);
    sock_diag_free(sockets->diag);
    g_free(sockets);
}

char *socket_endpoint(const uint32_t *address, bool is_v6, unsigned port)
{
    bool is_mapped = is_v6 && IN6_IS_ADDR_V4MAPPED(address);
    bool is_v4 = !is_v6 || is_mapped;
    char text[INET6_ADDRSTRLEN];
    inet_ntop(is_v4 ? AF_INET : AF_INET6, &address[is_mapped ? 3 : 0], text, sizeof text);
    return g_strdup_printf(is_v4 ? "%s:%u" : "[%s]:%u", text, port);
}

/* Formats a field such as "0100007F:1F90", whose 32-bit words are printed in host byte order. */
static char *endpoint_text(const char *field)
{
    struct in6_addr address = {0};
    size_t digits = strcspn(field, ":"), words = digits / HEX_DIGITS_PER_WORD;
    if (!field[digits] || (words != 1 && words != 4))
        return NULL;
    for (size_t i = 0; i < words; i++) {
        g_autofree char *word = g_strndup(field + i * HEX_DIGITS_PER_WORD, HEX_DIGITS_PER_WORD);
        address.s6_addr32[i] = (uint32_t)g_ascii_strtoull(word, NULL, 16);
    }
    unsigned port = (unsigned)g_ascii_strtoull(field + digits + 1, NULL, 16);
    return port ? socket_endpoint(address.s6_addr32, words == 4, port) : NULL;
}

/* Returns the socket's inode, or 0 on failure. The caller frees `socket->address`. */
static uint64_t parse_line(char *line, Socket *socket)
{
    char *fields[INODE_FIELD + 1];
    if (!procfs_split_fields(line, fields, G_N_ELEMENTS(fields)))
        return 0;
    uint64_t inode = g_ascii_strtoull(fields[INODE_FIELD], NULL, 10);
    g_autofree char *local = endpoint_text(fields[LOCAL_FIELD]);
    g_autofree char *remote = endpoint_text(fields[REMOTE_FIELD]);
    if (!inode || !local)
        return 0;
    socket->address = g_strconcat(local, remote ? " to " : NULL, remote, NULL);
    socket->listening = g_ascii_strtoull(fields[STATE_FIELD], NULL, 16) == TCP_LISTEN;
    return inode;
}

static const Socket *add_to_cache(Sockets *sockets, uint64_t inode, Socket socket)
{
    Socket *kept = g_memdup2(&socket, sizeof socket);
    g_hash_table_insert(sockets->by_inode, GSIZE_TO_POINTER(inode), kept);
    return kept;
}

/* /proc/net/tcp and udp list every socket, which is slow on a busy host, so all are cached. */
static void read_table(Sockets *sockets, pid_t tid, const char *protocol, bool is_v6)
{
    int64_t start = clock_now();
    g_autofree char *name = g_ascii_strdown(protocol, -1);
    g_autofree char *path = g_strdup_printf("/proc/%d/net/%s%s", tid, name, is_v6 ? "6" : "");
    FILE *table = budget_allows(&sockets->budget) ? fopen(path, "re") : NULL;
    if (!table)
        return;
    char line[256];
    while (clock_now() - start < MAX_TABLE_READ_NS && fgets(line, sizeof line, table)) {
        Socket socket = {.protocol = protocol};
        uint64_t inode = parse_line(line, &socket);
        if (inode)
            add_to_cache(sockets, inode, socket);
    }
    fclose(table);
    budget_charge(&sockets->budget, start);
}

/* A client's socket is usually unnamed, so it takes the name of its peer, the server's. */
static Socket look_up_unix(Sockets *sockets, const Descriptor *descriptor)
{
    UnixSocket own = sock_diag_unix(sockets->diag, descriptor->tid, descriptor->inode);
    if (!own.name && own.peer_inode)
        own.name = sock_diag_unix(sockets->diag, descriptor->tid, own.peer_inode).name;
    return (Socket){"Unix", own.name, own.listening, own.peer_inode};
}

char *socket_protocol(const Descriptor *descriptor)
{
    char name[32] = "";
    g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", descriptor->tid, descriptor->fd);
    getxattr(path, "system.sockprotoname", name, sizeof name - 1);
    /* Go's listeners are Multipath TCP by default. The TCP tables have the first subflow. */
    return g_strdup(name + (g_str_has_prefix(name, "MPTCP") ? strlen("MP") : 0));
}

static Socket look_up(Sockets *sockets, const Descriptor *descriptor)
{
    g_autofree char *name = socket_protocol(descriptor);
    if (g_str_has_prefix(name, "UNIX"))
        return look_up_unix(sockets, descriptor);
    bool is_v6 = g_str_has_suffix(name, "v6");
    name[strlen(name) - (is_v6 ? strlen("v6") : 0)] = '\0';
    Socket socket = {.protocol = g_intern_string(name[0] ? name : "unknown")};
    if (g_str_equal(name, "TCP") || g_str_equal(name, "UDP"))
        read_table(sockets, descriptor->tid, socket.protocol, is_v6);
    return socket;
}

const Socket *sockets_describe(Sockets *sockets, const Descriptor *descriptor)
{
    void *key = GSIZE_TO_POINTER(descriptor->inode);
    const Socket *known = g_hash_table_lookup(sockets->by_inode, key);
    if (known)
        return known;
    if (g_hash_table_size(sockets->by_inode) > MAX_CACHED_SOCKETS)
        g_hash_table_remove_all(sockets->by_inode);
    Socket socket = look_up(sockets, descriptor);
    if (socket.peer_inode || socket.listening)
        return add_to_cache(sockets, descriptor->inode, socket);
    g_free(sockets->uncached.address);
    sockets->uncached = socket;
    known = g_hash_table_lookup(sockets->by_inode, key);
    return known ? known : &sockets->uncached;
}
