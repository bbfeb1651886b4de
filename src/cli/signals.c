#include "cli/signals.h"

#include <stdio.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/clock.h"

#define MAX_REPEAT_NS (200 * NS_PER_MS)

static bool is_ignored(int number)
{
    struct sigaction action;
    return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

void signals_block(Signals *signals, bool with_sigusr1)
{
    sigemptyset(&signals->ending);
    sigaddset(&signals->ending, SIGINT);
    sigaddset(&signals->ending, SIGQUIT);
    sigaddset(&signals->ending, SIGTERM);
    if (with_sigusr1)
        sigaddset(&signals->ending, SIGUSR1);
    sigaddset(&signals->ending, SIGUSR2);
    if (!is_ignored(SIGHUP)) /* nohup */
        sigaddset(&signals->ending, SIGHUP);

    signals->inherited.forwarded = signals->ending;
    sigset_t blocked = signals->ending;
    sigaddset(&blocked, SIGCHLD);
    sigaddset(&blocked, SIGPIPE);
    sigaddset(&blocked, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &blocked, &signals->inherited.mask);
    signals->inherited.ignores_sigchld = signal(SIGCHLD, SIG_DFL) == SIG_IGN;
    signals->fd = signalfd(-1, &signals->ending, SFD_NONBLOCK | SFD_CLOEXEC);
}

void signals_clear(Signals *signals)
{
    if (signals->fd >= 0)
        close(signals->fd);
}

void signals_discard(const Signals *signals)
{
    struct signalfd_siginfo info;
    while (read(signals->fd, &info, sizeof info) > 0)
        continue;
}

static int64_t unblocked_at;

/* timeout(1) signals its child and then its group, which is one request and not two. */
static void end_unless_repeat(int number)
{
    if (clock_now() - unblocked_at < MAX_REPEAT_NS)
        return;
    (void)signal(number, SIG_DFL);
    (void)raise(number);
}

void signals_expect_repeat(void)
{
    sigset_t pending;
    if (sigpending(&pending) != 0 || !sigismember(&pending, SIGTERM))
        return;
    unblocked_at = clock_now();
    sigaction(SIGTERM, &(struct sigaction){.sa_handler = end_unless_repeat, .sa_flags = SA_RESTART},
              NULL);
}

void signals_unblock(const Signals *signals)
{
    signals_discard(signals);
    sigprocmask(SIG_UNBLOCK, &signals->ending, NULL);
}

bool signals_has_sigint(void)
{
    sigset_t pending;
    return sigpending(&pending) == 0 && sigismember(&pending, SIGINT);
}

void signals_die_of_sigint(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGINT);
    (void)fflush(NULL);
    (void)raise(SIGINT);
    sigprocmask(SIG_UNBLOCK, &set, NULL);
}
