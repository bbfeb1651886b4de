/*
 * calls TIMEOUT_US ROUNDS: once asked, a thread for each blocking call lets it time out ROUNDS
 * times (0: until asked again). Each then prints: name, calls, wrong results, shortest and
 * longest time in microseconds.
 */
#include <linux/futex.h>
#include <linux/io_uring.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/sem.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include "target.h"

static long timeout_us, rounds;
static struct timespec timeout;
static struct timeval socket_timeout;
static int epoll_fd, semaphore_set, ring_fd, quiet_pair[2], full_pair[2], listener, echo_pair[2];
static sigset_t unsent;
static volatile bool done;

static int timeout_ms(void)
{
    return (int)((timeout_us + 999) / 1000);
}

static bool failed_with(long result, int code)
{
    return result == -1 && errno == code;
}

static bool call_epoll_wait(void)
{
    return epoll_wait(epoll_fd, &(struct epoll_event){0}, 1, timeout_ms()) == 0;
}

static bool call_epoll_pwait(void)
{
    return epoll_pwait(epoll_fd, &(struct epoll_event){0}, 1, timeout_ms(), &unsent) == 0;
}

static bool call_epoll_pwait2(void)
{
    return syscall(SYS_epoll_pwait2, epoll_fd, &(struct epoll_event){0}, 1, &timeout, NULL, 8) == 0;
}

static bool call_poll(void)
{
    return poll(NULL, 0, timeout_ms()) == 0;
}

static bool call_select(void)
{
    struct timeval left = socket_timeout;
    return select(0, NULL, NULL, NULL, &left) == 0;
}

static bool call_nanosleep(void)
{
    return nanosleep(&timeout, NULL) == 0;
}

static bool call_futex(void)
{
    int word = 0;
    return failed_with(syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, &timeout), ETIMEDOUT);
}

static bool call_sigtimedwait(void)
{
    return failed_with(sigtimedwait(&unsent, NULL, &timeout), EAGAIN);
}

static bool call_semtimedop(void)
{
    return failed_with(semtimedop(semaphore_set, &(struct sembuf){.sem_op = -1}, 1, &timeout),
                       EAGAIN);
}

static bool call_recv(void)
{
    return failed_with(recv(quiet_pair[0], &(char){0}, 1, 0), EAGAIN);
}

static bool call_send(void)
{
    return failed_with(send(full_pair[0], "x", 1, 0), EAGAIN);
}

static bool call_accept(void)
{
    return failed_with(accept(listener, NULL, NULL), EAGAIN);
}

static bool call_io_uring(void)
{
    struct io_uring_getevents_arg argument = {.ts = (uintptr_t)&timeout};
    return failed_with(syscall(SYS_io_uring_enter, ring_fd, 0, 1,
                               IORING_ENTER_GETEVENTS | IORING_ENTER_EXT_ARG, &argument,
                               sizeof argument),
                       ETIME);
}

/* Socket timeouts count in ticks, so only an answering peer makes these calls rapid. */
static bool call_echo(void)
{
    char byte = 0;
    return write(echo_pair[0], "x", 1) == 1 && read(echo_pair[0], &byte, 1) == 1 && byte == 'x';
}

static void *answer(void *unused)
{
    for (char byte;;) {
        require(recv(echo_pair[1], &byte, 1, 0) == 1, "recv");
        nanosleep(&timeout, NULL);
        require(send(echo_pair[1], &byte, 1, 0) == 1, "send");
    }
    return unused;
}

static struct Call {
    const char *name;
    bool (*make)(void);
    pthread_t thread;
    long made, wrong;
    int64_t shortest, longest;
} calls[] = {
#define CALL(call)                                                                                 \
    {                                                                                              \
        .name = #call, .make = call_##call, .shortest = INT64_MAX                                  \
    }
    CALL(epoll_wait), CALL(epoll_pwait),  CALL(epoll_pwait2), CALL(poll), CALL(select),
    CALL(nanosleep),  CALL(sigtimedwait), CALL(semtimedop),   CALL(recv), CALL(send),
    CALL(futex),      CALL(accept),       CALL(io_uring),     CALL(echo),
};
enum {
    CALL_COUNT = sizeof calls / sizeof *calls,
};

static void *repeat(void *index)
{
    struct Call *call = &calls[(long)index];
    do {
        int64_t start = now_ns();
        call->wrong += !call->make();
        int64_t taken = now_ns() - start;
        call->shortest = taken < call->shortest ? taken : call->shortest;
        call->longest = taken > call->longest ? taken : call->longest;
    } while (++call->made != rounds && !done);
    return NULL;
}

static void make_pair(int pair[2], int option, struct timeval limit)
{
    require(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0, "socketpair");
    setsockopt(pair[0], SOL_SOCKET, option, &limit, sizeof limit);
    setsockopt(pair[1], SOL_SOCKET, option, &limit, sizeof limit);
}

static void prepare(void)
{
    timeout = timespec_of(timeout_us * US);
    socket_timeout = (struct timeval){timeout.tv_sec, timeout.tv_nsec / US};
    sigaddset(&unsent, SIGUSR2);
    epoll_fd = epoll_create1(0);
    ring_fd = (int)syscall(SYS_io_uring_setup, 4, &(struct io_uring_params){0});
    make_pair(quiet_pair, SO_RCVTIMEO, socket_timeout);
    make_pair(full_pair, SO_SNDTIMEO, socket_timeout);
    make_pair(echo_pair, SO_RCVTIMEO, (struct timeval){1000, 0});
    while (send(full_pair[0], "x", 1, MSG_DONTWAIT) == 1)
        continue;
    listener = socket(AF_UNIX, SOCK_STREAM, 0);
    struct sockaddr_un any_name = {.sun_family = AF_UNIX};
    require(bind(listener, (struct sockaddr *)&any_name, sizeof(sa_family_t)) == 0, "bind");
    listen(listener, 1);
    setsockopt(listener, SOL_SOCKET, SO_RCVTIMEO, &socket_timeout, sizeof socket_timeout);
    start_thread("answer", answer, 0);
}

static bool is_available(const struct Call *call)
{
    if (call->make == call_io_uring)
        return ring_fd >= 0;
    return call->make != call_epoll_pwait2 ||
           !failed_with(syscall(SYS_epoll_pwait2, -1, NULL, 0, NULL, NULL, 8), ENOSYS);
}

int main(int argc, char **argv)
{
    timeout_us = number_argument(argc, argv, 1, 200);
    rounds = number_argument(argc, argv, 2, 0);
    prepare();
    announce_ready();
    await_line();
    semaphore_set = semget(IPC_PRIVATE, 1, 0600);
    for (long i = 0; i < CALL_COUNT; i++)
        if (is_available(&calls[i]))
            calls[i].thread = start_thread(calls[i].name, repeat, i);
    await_line();
    done = true;
    for (struct Call *call = calls; call < calls + CALL_COUNT; call++) {
        if (call->thread)
            pthread_join(call->thread, NULL);
        printf("%s %ld %ld %ld %ld\n", call->name, call->made, call->wrong,
               (long)(call->shortest / US), (long)(call->longest / US));
    }
    return semctl(semaphore_set, 0, IPC_RMID);
}
