/* Look-ups of the test's own Unix sockets. */
#include "waits/sock_diag.h"

#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/suites.h"

enum {
    PAIRS = 200,
    ROUNDS = 25, /* so many that most answers come from a dump */
};

static uint64_t inode_of(int fd)
{
    struct stat info;
    ck_assert_int_eq(fstat(fd, &info), 0);
    return info.st_ino;
}

static void assert_peer(SockDiag *diag, const int *pair)
{
    UnixSocket found = sock_diag_unix(diag, getpid(), inode_of(pair[0]));
    ck_assert(found.is_found && !found.name && found.peer_inode == inode_of(pair[1]));
}

TEST(many_look_ups_give_the_right_peers_also_of_new_sockets)
{
    SockDiag *diag = sock_diag_new();
    int pairs[PAIRS][2];
    for (int i = 0; i < PAIRS * ROUNDS; i++) {
        if (i % ROUNDS == 0)
            ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, pairs[i / ROUNDS]), 0);
        assert_peer(diag, pairs[i % (i / ROUNDS + 1)]);
        assert_peer(diag, pairs[i / ROUNDS]);
    }
    for (int i = 0; i < 2 * PAIRS; i++)
        close(pairs[i / 2][i % 2]);
    sock_diag_free(diag);
}
