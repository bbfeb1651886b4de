#include "cli/group_signals.h"

#include <dirent.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"

/* timeout(1) signals its child first, and the group just after. */
#define SIGNAL_WAIT_NS (20 * NS_PER_MS)

/* Or else a report could name this process as the other end of a pipe. */
static void close_all_but(int kept)
{
    DIR *directory = opendir("/proc/self/fd");
    if (!directory)
        return;
    for (const struct dirent *entry; (entry = readdir(directory));) {
        int fd = (int)g_ascii_strtoll(entry->d_name, NULL, 10);
        if (entry->d_name[0] != '.' && fd != kept && fd != dirfd(directory))
            close(fd);
    }
    closedir(directory);
}

G_GNUC_NORETURN static void serve_queries(int socket)
{
    prctl(PR_SET_NAME, "signal-witness"); /* so that `pkill stackshot` does not match it */
    close_all_but(socket);
    for (int number; recv(socket, &number, sizeof number, 0) == sizeof number;) {
        sigset_t wanted;
        sigemptyset(&wanted);
        sigaddset(&wanted, number);
        struct timespec timeout = clock_timespec(SIGNAL_WAIT_NS);
        bool was_received = sigtimedwait(&wanted, NULL, &timeout) == number;
        send(socket, &was_received, sizeof was_received, MSG_NOSIGNAL);
    }
    _exit(0);
}

GroupSignals group_signals_start(void)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return (GroupSignals){.socket = -1};
    pid_t pid = fork();
    close(ends[pid == 0]);
    if (pid == 0)
        serve_queries(ends[0]);
    return (GroupSignals){pid, ends[1]};
}

void group_signals_clear(GroupSignals *group_signals)
{
    if (group_signals->socket >= 0)
        close(group_signals->socket);
    /* If it was killed and then reaped along with the orphans, its ID may be another's by now. */
    if (group_signals->pid > 0 && waitpid(group_signals->pid, NULL, WNOHANG) == 0 &&
        kill(group_signals->pid, SIGKILL) == 0)
        waitpid(group_signals->pid, NULL, 0);
}

bool group_signals_received(const GroupSignals *group_signals, int number)
{
    bool was_received = false;
    return group_signals->socket >= 0 &&
           send(group_signals->socket, &number, sizeof number, MSG_NOSIGNAL) > 0 &&
           recv(group_signals->socket, &was_received, sizeof was_received, 0) > 0 && was_received;
}
