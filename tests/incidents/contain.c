/*
 * Usage: contain COMMAND...
 * Runs a command, and then kills every process that it left, even those that left its session or
 * lost their parent. A signal, the deadline or the death of our own parent ends the command early.
 */
#include "../targets/target.h"

#include <dirent.h>
#include <sys/wait.h>

enum {
    DEADLINE_S = 180,
    GRACE_S = 5
};

static pid_t parent_of(pid_t pid)
{
    char path[64], line[512];
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    FILE *file = fopen(path, "r");
    if (!file)
        return 0;
    const char *name_end = fgets(line, sizeof line, file) ? strrchr(line, ')') : NULL;
    fclose(file);
    return name_end ? (pid_t)strtol(name_end + strlen(") S "), NULL, 10) : 0;
}

/* A child's ID cannot be reused until we reap it, so this never hits a stranger. */
static void kill_children(void)
{
    DIR *processes = opendir("/proc");
    require(processes, "/proc");
    for (struct dirent *entry; (entry = readdir(processes));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid > 0 && parent_of(pid) == getpid())
            kill(pid, SIGKILL);
    }
    closedir(processes);
}

static bool has_ended(pid_t command)
{
    for (pid_t ended; (ended = waitpid(-1, NULL, WNOHANG)) > 0;)
        if (ended == command)
            return true;
    return false;
}

/* Returns whether the command ended before any signal other than SIGCHLD came. */
static bool await_end(pid_t command, const sigset_t *signals, unsigned seconds)
{
    alarm(seconds);
    for (int number = 0; sigwait(signals, &number) == 0 && number == SIGCHLD;)
        if (has_ended(command))
            return true;
    return false;
}

static pid_t launch(char **command, const sigset_t *signals)
{
    pid_t child = fork();
    require(child >= 0, "fork");
    if (child == 0) {
        sigprocmask(SIG_UNBLOCK, signals, NULL);
        execvp(command[0], command);
        require(false, command[0]);
    }
    return child;
}

int main(int argc, char **argv)
{
    require(argc > 1, "no command");
    static const int awaited[] = {SIGCHLD, SIGALRM, SIGTERM, SIGHUP};
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < sizeof awaited / sizeof *awaited; i++)
        sigaddset(&signals, awaited[i]);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    setsid(); /* A signal to our parent's whole group must not end us before we clean up. */
    prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0);
    prctl(PR_SET_PDEATHSIG, SIGTERM, 0, 0, 0);

    pid_t command = launch(argv + 1, &signals);
    if (!await_end(command, &signals, DEADLINE_S)) {
        kill(command, SIGTERM);
        await_end(command, &signals, GRACE_S);
    }
    /* The children of each one that dies become ours. */
    do
        kill_children();
    while (wait(NULL) > 0);
    return 0;
}
