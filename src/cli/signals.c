#include "cli/signals.h"

#include <sys/signalfd.h>
#include <unistd.h>

static bool is_ignored(int number)
{
    struct sigaction action;
    return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

void signals_take_over(Signals *signals, bool with_sigusr1)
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

void signals_forget(const Signals *signals)
{
    struct signalfd_siginfo info;
    while (read(signals->fd, &info, sizeof info) > 0)
        continue;
}

void signals_give_back(const Signals *signals)
{
    signals_forget(signals);
    sigprocmask(SIG_UNBLOCK, &signals->ending, NULL);
}
