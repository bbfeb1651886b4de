/* The addresses and peers of a process's sockets, in whatever network namespace it is. */
#pragma once

#include "waits/fd_info.h"

typedef struct {
    const char *protocol; /* "TCP", "UDP", "Unix", or the kernel's name for another */
    char *address;        /* such as "10.0.0.1:4100 to 10.0.0.2:80", or a path; NULL if unknown */
    bool listening;
    uint64_t peer_inode; /* of a Unix socket's other end; 0 if unknown */
} Socket;

typedef struct Sockets Sockets;

Sockets *sockets_new(void);
void sockets_free(Sockets *sockets);

/* Describes a socket's descriptor. The result is never NULL, and is valid until the next call. */
const Socket *sockets_describe(Sockets *sockets, const Descriptor *descriptor);

/* Returns the kernel's name for the protocol, such as "TCPv6" or "UNIX". The caller frees it. */
char *socket_protocol(const Descriptor *descriptor);

/* Returns "10.0.0.1:80" or "[::1]:80", for an address in network order. The caller frees it. */
char *socket_endpoint(const uint32_t *address, bool is_v6, unsigned port);
