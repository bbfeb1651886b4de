/* A sock_diag(7) client. It gives what /proc omits: a socket's peer, its queues and their ages. */
#pragma once

#include <glib.h>
#include <linux/inet_diag.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct SockDiag SockDiag;

SockDiag *sock_diag_new(void);
void sock_diag_free(SockDiag *diag);

typedef struct {
    char *name; /* a path, or "@" and an abstract name; NULL if it has none. The caller frees it. */
    bool is_found, listening, is_datagram;
    uint64_t inode, peer_inode;
    uint64_t first_client; /* the inode of the socket that a listener would accept next; or 0 */
    uint32_t unread;       /* bytes, or a listener's connections */
} UnixSocket;

/*
 * These look in the network namespace of `tid`. Any namespace but our own needs CAP_SYS_ADMIN.
 * The first returns all zeros if the socket is not found. When it is called often, its answer for
 * a socket that is connected or listens may be up to a second old.
 */
UnixSocket sock_diag_unix(SockDiag *diag, pid_t tid, uint64_t inode);
/* The listener that has yet to accept the Unix socket `client`. */
UnixSocket sock_diag_unix_listener(SockDiag *diag, pid_t tid, uint64_t client);

typedef struct {
    struct inet_diag_msg socket; /* its inode is 0 until it is accepted */
    uint32_t sent_ms_ago, received_ms_ago, acked_ms_ago;
    uint64_t bytes_acked, bytes_received;
    uint64_t bytes_sent; /* without retransmissions; 0 before Linux 4.19 */
} TcpSocket;

/* Returns a new array of TcpSocket. On a host with very many, some are left out. */
GArray *sock_diag_tcp(SockDiag *diag, pid_t tid);
