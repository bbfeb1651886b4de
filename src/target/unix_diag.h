/* Asking the kernel about a Unix socket by sock_diag(7), since /proc does not give its peer. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct UnixDiag UnixDiag;

UnixDiag *unix_diag_new(void);
void unix_diag_free(UnixDiag *diag);

typedef struct {
    char *name; /* a path, or "@" and an abstract name; NULL if it has none. The caller frees it. */
    bool listening;
    uint64_t peer_inode;
} UnixSocket;

/* Looks in the network namespace of `tid`; any but our own needs CAP_SYS_ADMIN. Zeros if unknown.
 */
UnixSocket unix_diag_ask(UnixDiag *diag, pid_t tid, uint64_t inode);
