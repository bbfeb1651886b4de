/* The TCP sockets of one network namespace at one moment, and what their counters mean. */
#pragma once

#include "profile/evidence.h"
#include "waits/sock_diag.h"

typedef struct TcpTable TcpTable;

/* Takes ownership of `sockets`, an array of TcpSocket. */
TcpTable *tcp_table_new(GArray *sockets);
void tcp_table_free(TcpTable *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TcpTable, tcp_table_free)

/*
 * Fills in all but the peers of the channel that has this `inode`, with a name that is interned in
 * `profile`. The `peer_inode` of a connection that is not accepted yet is its listener's. Returns
 * false if the table has no such socket.
 */
bool tcp_table_describe(const TcpTable *table, Profile *profile, Channel *channel);
