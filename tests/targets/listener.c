/*
 * listener catch|block|signalfd|sigwait|plain: two threads spin, and the process looks out for any
 * signal: with a handler for each, by blocking them all, by reading them from a signalfd, by
 * waiting for them between bursts of work, or not at all. When asked, it prints how many it has
 * seen.
 */
#include <poll.h>
#include <stdatomic.h>
#include <sys/signalfd.h>

#include "target.h"

static _Atomic long seen;
static volatile bool done, waits;
static int signal_fd = -1;

static void count_signal(int number UNUSED)
{
    seen++;
}

/* A signal for one thread is pending for that thread alone, so each must look for itself. */
FRAME static void *spin(void *unused)
{
    sigset_t all, pending;
    sigfillset(&all);
    while (!done) {
        if (waits) {
            seen += sigtimedwait(&all, NULL, &(struct timespec){.tv_nsec = 100 * US}) > 0;
            spin_until(now_ns() + 300 * US);
        }
    }
    sigpending(&pending);
    seen += signal_fd < 0 ? !sigisemptyset(&pending)
                          : poll(&(struct pollfd){signal_fd, POLLIN, 0}, 1, 0);
    return unused;
}

int main(int argc, char **argv)
{
    sigset_t all;
    sigfillset(&all);
    for (int number = 1; mode_is(argc, argv, "catch") && number <= SIGRTMAX; number++)
        sigaction(number, &(struct sigaction){.sa_handler = count_signal}, NULL);
    waits = mode_is(argc, argv, "sigwait");
    if (waits || mode_is(argc, argv, "block") || mode_is(argc, argv, "signalfd"))
        sigprocmask(SIG_BLOCK, &all, NULL);
    if (mode_is(argc, argv, "signalfd"))
        signal_fd = signalfd(-1, &all, 0);
    pthread_t threads[] = {start_thread("spinner", spin, 0), start_thread("spinner", spin, 0)};
    announce_ready();
    await_line();
    done = true;
    pthread_join(threads[0], NULL);
    pthread_join(threads[1], NULL);
    printf("%ld\n", (long)seen);
    return 0;
}
