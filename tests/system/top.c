/* stackshot top, under tmux. */
#include <signal.h>

#include "support/document.h"
#include "support/suites.h"

static void tmux(const char *directory, const char *command)
{
    g_autoptr(Program) run = program_run("tmux -S %s/socket %s", directory, command);
    program_output(run);
}

static bool shows(const char *directory, const char *glob)
{
    g_autoptr(Program) run = program_run("tmux -S %s/socket capture-pane -p", directory);
    return g_pattern_match_simple(glob, run->out);
}

/* The server stays in the foreground, so that it ends with the test. */
static Program *start_top(const char *directory, pid_t pid)
{
    Program *server =
        program_start("env -C %s SHELL=/bin/sh tmux -u -D -f /dev/null -S socket", directory);
    g_autofree char *socket = g_build_filename(directory, "socket", NULL);
    AWAIT(g_file_test(socket, G_FILE_TEST_EXISTS));
    g_autofree char *command =
        g_strdup_printf("new -d -x 120 -y 30 -c %s 'echo before; a=$(stty -g); stackshot top -p "
                        "%d; s=$?; [ $a = $(stty -g) ] && echo restored $s; cat'",
                        directory, pid);
    tmux(directory, command);
    return server;
}

TEST(the_keys_sort_pause_open_a_stack_reset_and_save)
{
    g_autoptr(Scratch) directory = scratch_new();
    g_autoptr(Program) target = target_start("costs convoy");
    g_autoptr(Program) server = start_top(directory, target->pid);
    AWAIT(shows(directory, "*6 threads*log_line*waiting for mutex log_lock, held "
                           "by*Function*flush_log*sort (total)*"));
    tmux(directory, "send s");
    AWAIT(shows(directory, "*Function\n*pthread_mutex_lock\n*repeat*sort (self)*"));
    tmux(directory, "send s j Enter");
    AWAIT(shows(directory, "*worker: *log_line *costs.c:*repeat*Enter back*"));
    tmux(directory, "send Enter p w");
    AWAIT(shows(directory, "PAUSED*Saved * snapshots to stackshot.shot*"));
    g_autoptr(Program) saved = program_run("stackshot report %s/stackshot.shot", directory);
    assert_contains(program_output(saved), "flush_log");

    tmux(directory, "send p");
    AWAIT(shows(directory, "Process*threads, 4? snapshots*") ||
          shows(directory, "Process*threads, ??? snapshots*"));
    tmux(directory, "send r");
    AWAIT(shows(directory, "Process*threads, ? snapshot*") ||
          shows(directory, "Process*threads, 1? snapshots*"));
    tmux(directory, "send q");
    AWAIT(shows(directory, "before\nrestored 0\n*"));
}

TEST(it_survives_resizing_and_the_targets_exit)
{
    g_autoptr(Scratch) directory = scratch_new();
    g_autoptr(Program) target = target_start("costs spread");
    g_autoptr(Program) server = start_top(directory, target->pid);
    AWAIT(shows(directory, "*validate*"));
    tmux(directory, "resize-window -x 5 -y 2");
    AWAIT(shows(directory, "Proc…\nq qu*"));
    tmux(directory, "resize-window -x 90 -y 40");
    kill(target->pid, SIGKILL);
    AWAIT(shows(directory, "*validate*The process has ended*"));
    tmux(directory, "send C-c");
    AWAIT(shows(directory, "*restored 0\n*"));
}

TEST(it_needs_a_terminal)
{
    g_autoptr(Program) target = target_start("costs idle");
    g_autoptr(Program) run = program_run("stackshot top -p %d", target->pid);
    ck_assert_int_eq(run->status, 1);
    assert_contains(run->err, "top needs a terminal");
}
