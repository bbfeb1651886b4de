#include "process/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <glib-unix.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "process/launch_hold.h"

static bool is_in_path(const char *program)
{
    g_auto(GStrv) directories = g_strsplit(g_getenv("PATH") ? g_getenv("PATH") : "", ":", -1);
    for (char **directory = directories; *directory; directory++) {
        g_autofree char *path = g_build_filename(*directory, program, NULL);
        if (g_file_test(path, G_FILE_TEST_EXISTS))
            return true;
    }
    return false;
}

static void set_exec_error(const char *program, int code, GError **error)
{
    /* execvp gives EACCES if it may not search a directory of PATH, as happens after su. */
    if (code == EACCES && !strchr(program, '/') && !is_in_path(program))
        code = ENOENT;
    const char *remedy = "Check that it is a program for this machine.";
    if (code == ENOENT && strchr(program, '/') && access(program, F_OK) == 0)
        remedy = "The file exists, so its interpreter must be missing: check its #! line.";
    else if (code == ENOENT)
        remedy = "Check the name. A program in this directory needs ./ before it.";
    else if (code == EACCES)
        remedy = "Check that it is a file, and executable: chmod +x FILE";
    g_set_error(error, TARGET_ERROR,
                code == ENOENT ? TARGET_ERROR_COMMAND_NOT_FOUND : TARGET_ERROR_COMMAND_NOT_RUNNABLE,
                "cannot run %s: %s\n%s", program, g_strerror(code), remedy);
}

/* A successful exec closes `report_fd`; a failed one writes errno to it. */
G_GNUC_NORETURN static void exec_program(char *const *argv, const InheritedSignals *signals,
                                         int report_fd)
{
    if (signals->ignores_sigchld)
        (void)signal(SIGCHLD, SIG_IGN);
    sigprocmask(SIG_SETMASK, &signals->mask, NULL);
    execvp(argv[0], argv);
    int code = errno;
    _exit(write(report_fd, &code, sizeof code) == sizeof code ? 127 : 126);
}

/* Blocks the child until the parent, which may want to attach first, closes its end of the pipe. */
static void wait_for_parent(const int *start_pipe)
{
    char byte;
    close(start_pipe[1]);
    while (read(start_pipe[0], &byte, 1) < 0 && errno == EINTR)
        continue;
}

/*
 * A signal sent to the process group before the fork has missed the child, so it is sent on. The
 * child still has it blocked.
 */
static void forward_early_signals(pid_t pid, const InheritedSignals *signals)
{
    sigset_t pending;
    sigpending(&pending);
    for (int number = 1; number < SIGRTMIN; number++)
        if (sigismember(&pending, number) && sigismember(&signals->forwarded, number))
            kill(pid, number);
}

pid_t launch_program(char *const *argv, const InheritedSignals *signals, bool *is_held,
                     GError **error)
{
    int report[2], start_pipe[2];
    if (!g_unix_open_pipe(report, FD_CLOEXEC, error))
        return 0;
    if (!g_unix_open_pipe(start_pipe, FD_CLOEXEC, error)) {
        close(report[0]);
        close(report[1]);
        return 0;
    }
    pid_t pid = fork();
    if (pid == 0) {
        wait_for_parent(start_pipe);
        exec_program(argv, signals, report[1]);
    }
    int code = errno;
    if (pid > 0)
        forward_early_signals(pid, signals);
    *is_held = *is_held && pid > 0 && launch_hold_attach(pid, argv[0]);
    close(start_pipe[0]);
    close(start_pipe[1]);
    close(report[1]);
    if (*is_held)
        launch_hold_await(pid);
    bool exec_failed = pid > 0 && read(report[0], &code, sizeof code) == sizeof code;
    close(report[0]);

    if (pid < 0) {
        g_set_error(error, TARGET_ERROR, TARGET_ERROR_FAILED,
                    "cannot start a process: %s\nCheck free memory and `ulimit -u`.",
                    g_strerror(code));
        return 0;
    }
    if (exec_failed) {
        waitpid(pid, NULL, 0);
        set_exec_error(argv[0], code, error);
        return 0;
    }
    return pid;
}
