/* The addresses and peers of a process's sockets, in whatever network namespace it is. */
#pragma once

#include "target/descriptor.h"

typedef struct {
    const char *protocol; /* "TCP", "UDP", "Unix", or the kernel's name for another */
    char *address;        /* such as "10.0.0.1:4100 to 10.0.0.2:80", or a path; NULL if unknown */
    bool listening;
    uint64_t peer_inode; /* of a Unix socket's other end; 0 if unknown */
} Socket;

typedef struct Sockets Sockets;

Sockets *sockets_new(void);
void sockets_free(Sockets *sockets);

/* Never NULL. The result holds until the next call. */
const Socket *sockets_describe(Sockets *sockets, const Descriptor *descriptor);

/* Parses a line of /proc/net/tcp or the like, and returns its inode or 0. Free its address. */
uint64_t socket_parse_line(const char *line, Socket *socket);
