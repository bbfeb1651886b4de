/*
 * Threads blocked in calls that any stop would disturb, some under frames of variable size.
 * When asked, it wakes them properly, and each prints what its call returned.
 */
#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include "target.h"

enum {
    WRITE_SIZE = 1 << 20,
    LONG_WAIT_S = 100,
};

static int event_fd, pipe_fds[2];
static sigset_t wake_signal;
static char buffer[WRITE_SIZE];
static volatile int array_size = 300;

FRAME static long wait_in_epoll(void)
{
    int epoll_fd = epoll_create1(0);
    struct epoll_event event = {.events = EPOLLIN};
    epoll_ctl(epoll_fd, EPOLL_CTL_ADD, event_fd, &event);
    return epoll_wait(epoll_fd, &event, 1, LONG_WAIT_S * 1000);
}

FRAME static long wait_for_signal(void)
{
    return sigtimedwait(&wake_signal, NULL, &(struct timespec){LONG_WAIT_S, 0});
}

FRAME static long write_to_pipe(void)
{
    return write(pipe_fds[1], buffer, WRITE_SIZE);
}

/* Must not be woken for its registers: the timeout would start again. */
FRAME static long epoll_under_array(void)
{
    struct epoll_event events[array_size];
    int epoll_fd = epoll_create1(0);
    events[0].events = EPOLLIN;
    epoll_ctl(epoll_fd, EPOLL_CTL_ADD, event_fd, events);
    return epoll_wait(epoll_fd, events, array_size, LONG_WAIT_S * 1000);
}

/* May be woken, since the kernel resumes it exactly. */
FRAME static long poll_under_array(void)
{
    struct pollfd events[array_size];
    events[0] = (struct pollfd){.fd = event_fd, .events = POLLIN};
    return poll(events, 1, LONG_WAIT_S * 1000);
}

static const struct {
    const char *name;
    long (*call)(void);
} waits[] = {
    {"epoll", wait_in_epoll},           {"signal", wait_for_signal},      {"write", write_to_pipe},
    {"epoll-array", epoll_under_array}, {"poll-array", poll_under_array},
};
enum {
    WAIT_COUNT = sizeof waits / sizeof *waits,
};

FRAME static void *run_wait(void *index)
{
    return (void *)waits[(long)index].call();
}

int main(void)
{
    event_fd = eventfd(0, 0);
    require(pipe(pipe_fds) == 0, "pipe");
    sigaddset(&wake_signal, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &wake_signal, NULL);
    pthread_t threads[WAIT_COUNT];
    for (long i = 0; i < WAIT_COUNT; i++)
        threads[i] = start_thread(waits[i].name, run_wait, i);
    announce_ready();
    await_line();

    eventfd_write(event_fd, 1);
    kill(getpid(), SIGUSR1);
    fcntl(pipe_fds[0], F_SETPIPE_SZ, WRITE_SIZE);
    for (long i = 0; i < WAIT_COUNT; i++) {
        void *result;
        pthread_join(threads[i], &result);
        printf("%s=%ld ", waits[i].name, (long)result);
    }
    say("");
    return 0;
}
