/*
 * transfer pipe|socket READ_GAP_US: one thread makes 1 MiB writes, and another reads them with
 * that gap between reads (-1: not until asked). When asked, it prints how many writes it made,
 * how many returned short, and how many bytes came out wrong.
 */
#include <sys/socket.h>

#include "target.h"

enum {
    WRITE_SIZE = 1 << 20,
    PERIOD = 251,
};

static int fds[2];
static long gap_us, writes, short_writes, wrong_bytes;
static volatile bool done;
static unsigned char pattern[WRITE_SIZE + PERIOD];

static void *write_all(void *unused)
{
    for (size_t sent = 0; !done; writes++) {
        ssize_t size = write(fds[1], pattern + sent % PERIOD, WRITE_SIZE);
        require(size > 0, "write");
        short_writes += size != WRITE_SIZE;
        sent += (size_t)size;
    }
    close(fds[1]);
    return unused;
}

static void *read_all(void *unused)
{
    static unsigned char buffer[1 << 16];
    size_t received = 0;
    for (ssize_t size; (size = read(fds[0], buffer, sizeof buffer)) > 0; received += (size_t)size) {
        wrong_bytes += memcmp(buffer, pattern + received % PERIOD, (size_t)size) ? size : 0;
        if (gap_us > 0 && !done)
            usleep((useconds_t)gap_us);
    }
    return unused;
}

int main(int argc, char **argv)
{
    gap_us = number_argument(argc, argv, 2, 0);
    for (size_t i = 0; i < sizeof pattern; i++)
        pattern[i] = (unsigned char)(i % PERIOD);
    require((mode_is(argc, argv, "pipe") ? pipe(fds) : socketpair(AF_UNIX, SOCK_STREAM, 0, fds)) ==
                0,
            argv[1]);
    start_thread("writer", write_all, 0);
    pthread_t reader = gap_us < 0 ? 0 : start_thread("reader", read_all, 0);
    announce_ready();
    await_line();
    done = true;
    pthread_join(reader ? reader : start_thread("reader", read_all, 0), NULL);
    printf("%ld %ld %ld\n", writes, short_writes, wrong_bytes);
    return 0;
}
