/*
 * channels DIRECTORY: a thread blocked on each kind of descriptor, named for it, and a child
 * called "peer" that has the other ends and holds the file locks.
 */
#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>

#include "target.h"

static int empty_pipe[2], full_pipe[2], pair[2], listener, client, events;
static pid_t peer;
static char buffer[1 << 20];

static int lock_range(int command, off_t start)
{
    struct flock lock = {.l_type = F_WRLCK, .l_start = start, .l_len = 10};
    return fcntl(open("ranges", O_RDWR | O_CREAT, 0600), command, &lock);
}

static void watch_with_epoll(void)
{
    int set = epoll_create1(0), fds[] = {listener, client, events, empty_pipe[0], pair[0]};
    struct epoll_event event = {.events = EPOLLIN};
    for (size_t i = 0; i < sizeof fds / sizeof *fds; i++)
        epoll_ctl(set, EPOLL_CTL_ADD, fds[i], &event);
    epoll_wait(set, &event, 1, -1);
}

static void watch_with_select(void)
{
    fd_set set;
    FD_ZERO(&set);
    FD_SET(listener, &set);
    FD_SET(events, &set);
    select(FD_SETSIZE, &set, NULL, NULL, NULL);
}

#define WAITER(name, call)                                                                         \
    FRAME static void *wait_##name(void *unused UNUSED)                                            \
    {                                                                                              \
        call;                                                                                      \
        abort();                                                                                   \
    }
#define START(name) start_thread(#name, wait_##name, 0)

WAITER(read, require(read(empty_pipe[0], buffer, 1) > 0, "read"))
WAITER(write, require(write(full_pipe[1], buffer, sizeof buffer) > 0, "write"))
WAITER(local, recv(pair[0], buffer, 1, 0))
WAITER(tcp, recv(client, buffer, 1, 0))
WAITER(accept, require(accept(listener, NULL, NULL) > 0, "accept"))
WAITER(event, require(read(events, buffer, 8) > 0, "read"))
WAITER(flock, flock(open("whole", O_RDONLY), LOCK_SH))
WAITER(fcntl, lock_range(F_SETLKW, 5))
WAITER(fifo, open("fifo", O_RDONLY))
WAITER(child, waitpid(peer, NULL, 0))
WAITER(any, waitid(P_ALL, 0, &(siginfo_t){0}, WEXITED))
WAITER(sleep, nanosleep(&(struct timespec){250, 0}, NULL))
WAITER(nap, poll(NULL, 0, 90000))
WAITER(poll, poll(&(struct pollfd){.fd = empty_pipe[0], .events = POLLIN}, 1, -1))
WAITER(epoll, watch_with_epoll())
WAITER(select, watch_with_select())

static void connect_to_self(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    listener = socket(AF_INET, SOCK_STREAM, 0);
    client = socket(AF_INET, SOCK_STREAM, 0);
    require(bind(listener, &address, size) == 0 && listen(listener, 1) == 0 &&
                getsockname(listener, &address, &size) == 0 &&
                connect(client, &address, size) == 0 && accept(listener, NULL, NULL) >= 0,
            "loopback");
}

/* It locks the ten bytes from `start`, and returns once it has. */
static pid_t start_child(const char *name, off_t start)
{
    int done[2];
    require(pipe(done) == 0, "pipe");
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        prctl(PR_SET_NAME, name);
        lock_range(F_SETLK, start);
        if (start == 0)
            flock(open("whole", O_RDONLY | O_CREAT, 0600), LOCK_EX);
        close(done[1]);
        pause();
    }
    close(done[1]);
    require(read(done[0], buffer, 1) == 0, "read");
    return child;
}

int main(int argc, char **argv)
{
    require(argc > 1 && chdir(argv[1]) == 0 && mkfifo("fifo", 0600) == 0, "directory");
    start_child("innocent", 100);
    require(pipe(empty_pipe) == 0 && pipe(full_pipe) == 0 &&
                socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0,
            "pipe");
    peer = start_child("peer", 0);
    close(empty_pipe[1]);
    close(full_pipe[0]);
    close(pair[1]);
    connect_to_self();
    events = eventfd(0, 0);
    START(read), START(write), START(local), START(tcp), START(accept), START(event);
    START(flock), START(fcntl), START(fifo), START(child), START(any), START(sleep);
    START(nap), START(poll), START(epoll), START(select);
    announce_ready();
    await_line();
    _exit(0);
}
