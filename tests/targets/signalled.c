/*
 * A busy thread receives numbered real-time signals, which another sends once it is asked, and
 * until it is asked again and has sent 20,000. It prints how many were sent and received, and
 * how many were out of order or altered.
 */
#include "target.h"

enum {
    MIN_SIGNALS = 20000,
    MAX_IN_FLIGHT = 200,
};

static volatile long sent, received, altered;
static volatile bool done;

static void receive(int number, siginfo_t *info, void *context UNUSED)
{
    altered += number != SIGRTMIN + 1 || info->si_code != SI_QUEUE || info->si_pid != getpid() ||
               info->si_value.sival_int != received;
    received++;
}

static void *spin(void *signals)
{
    pthread_sigmask(SIG_UNBLOCK, signals, NULL);
    spin_until(INT64_MAX);
    return NULL;
}

static void *send_all(void *unused)
{
    while (!done || sent < MIN_SIGNALS) {
        while (sent - received < MAX_IN_FLIGHT &&
               sigqueue(getpid(), SIGRTMIN + 1, (union sigval){.sival_int = (int)sent}) == 0 &&
               ++sent % 8 != 0)
            continue;
        usleep(100);
    }
    return unused;
}

int main(void)
{
    static sigset_t signals;
    sigaddset(&signals, SIGRTMIN + 1);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    sigaction(SIGRTMIN + 1, &(struct sigaction){.sa_sigaction = receive, .sa_flags = SA_SIGINFO},
              NULL);
    start_thread("receiver", spin, (long)&signals);
    announce_ready();
    await_line();
    pthread_t sender = start_thread("sender", send_all, 0);
    await_line();
    done = true;
    pthread_join(sender, NULL);
    for (int64_t deadline = now_ns() + 10 * SECOND; received < sent && now_ns() < deadline;)
        usleep(1000);
    printf("%ld %ld %ld\n", sent, received, altered);
    return 0;
}
