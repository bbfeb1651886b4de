#include "cli/witness.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "target/clock.h"

/* timeout(1) signals its child first, and the group just after. */
#define PATIENCE_NS (20 * NS_PER_MS)

G_GNUC_NORETURN static void answer_questions(int socket)
{
    prctl(PR_SET_NAME, "signal-witness"); /* so that `pkill stackshot` passes it by */
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (stream != socket)
            close(stream);
    for (int number; recv(socket, &number, sizeof number, 0) == sizeof number;) {
        sigset_t wanted;
        sigemptyset(&wanted);
        sigaddset(&wanted, number);
        struct timespec patience = clock_timespec(PATIENCE_NS);
        bool saw = sigtimedwait(&wanted, NULL, &patience) == number;
        send(socket, &saw, sizeof saw, MSG_NOSIGNAL);
    }
    _exit(0);
}

Witness witness_start(void)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return (Witness){.socket = -1};
    pid_t pid = fork();
    close(ends[pid == 0]);
    if (pid == 0)
        answer_questions(ends[0]);
    return (Witness){pid, ends[1]};
}

void witness_clear(Witness *witness)
{
    if (witness->socket >= 0)
        close(witness->socket);
    if (witness->pid > 0 && kill(witness->pid, SIGKILL) == 0)
        waitpid(witness->pid, NULL, 0);
}

bool witness_saw(const Witness *witness, int number)
{
    bool saw = false;
    return witness->socket >= 0 &&
           send(witness->socket, &number, sizeof number, MSG_NOSIGNAL) > 0 &&
           recv(witness->socket, &saw, sizeof saw, 0) > 0 && saw;
}
