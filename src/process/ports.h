/* The processes that serve a port, in stackshot's own network namespace. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/*
 * Appends to `pids` (pid_t) the processes that hold a TCP or UDP socket that listens on the port,
 * or a connection that was accepted there. Returns false, with an error, if none can be found.
 */
bool port_add_servers(unsigned port, GArray *pids, GError **error);
