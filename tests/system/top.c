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
static Program *start_top_with(const char *directory, pid_t pid, const char *options)
{
    Program *server =
        program_start("env -C %s SHELL=/bin/sh tmux -u -D -f /dev/null -S socket", directory);
    g_autofree char *socket = g_build_filename(directory, "socket", NULL);
    AWAIT(g_file_test(socket, G_FILE_TEST_EXISTS));
    g_autofree char *command =
        g_strdup_printf("new -d -x 120 -y 30 -c %s 'echo before; a=$(stty -g); stackshot top -p "
                        "%d %s; s=$?; [ $a = $(stty -g) ] && echo restored $s; cat'",
                        directory, pid, options);
    tmux(directory, command);
    return server;
}

static Program *start_top(const char *directory, pid_t pid)
{
    return start_top_with(directory, pid, "");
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
    AWAIT(shows(directory, "*\nProcess*threads, 4? snapshots*") ||
          shows(directory, "*\nProcess*threads, ??? snapshots*"));
    tmux(directory, "send r");
    AWAIT(shows(directory, "*\nProcess*threads, ? snapshot*") ||
          shows(directory, "*\nProcess*threads, 1? snapshots*"));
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
    AWAIT(shows(directory, "????…\nq qu*"));
    tmux(directory, "resize-window -x 90 -y 40");
    kill(target->pid, SIGKILL);
    AWAIT(shows(directory, "*validate*The process has ended*"));
    tmux(directory, "send C-c");
    AWAIT(shows(directory, "*restored 0\n*"));
}

TEST(the_verdict_is_first_and_the_vitals_and_processes_follow)
{
    g_autoptr(Scratch) directory = scratch_new();
    g_autoptr(Program) target = target_start("deadlock processes");
    g_autoptr(Program) server = start_top_with(directory, target->pid, "--children");
    AWAIT(shows(directory, "Deadlock: *\n* snapshots*\n*resident*\n*CPUs*queued*member*TID*"));
    tmux(directory, "send f");
    AWAIT(shows(directory, "*Findings\n  1. Deadlock: *order*Enter back*"));
    tmux(directory, "send Enter");
    AWAIT(shows(directory, "*TID*Enter stack*"));
}

TEST(managed_frames_are_in_the_lists_and_the_stack)
{
    SKIP_UNDER_YAMA();
    g_autoptr(Scratch) directory = scratch_new();
    g_autoptr(Program) target = target_start("/usr/bin/python3 -c $'def crunch():\\n while True: "
                                             "pass\\nprint(\"ready\", flush=True); crunch()'");
    g_autoptr(Program) server = start_top(directory, target->pid);
    AWAIT(shows(directory, "*CPUs used*TID*crunch, <string>:2*Function*crunch*"));
    tmux(directory, "send Enter");
    AWAIT(shows(directory, "*crunch *<module> *Enter back*") && !shows(directory, "*PyEval*"));
}

TEST(it_needs_a_terminal)
{
    g_autoptr(Program) target = target_start("costs idle");
    g_autoptr(Program) run = program_run("stackshot top -p %d", target->pid);
    ck_assert_int_eq(run->status, 1);
    assert_contains(run->err, "top needs a terminal");
}

TEST(the_last_stall_is_shown)
{
    g_autoptr(Scratch) directory = scratch_new();
    g_autoptr(Program) target = target_start("stalling");
    g_autoptr(Program) server = start_top(directory, target->pid);
    AWAIT(shows(directory, "*epoll_wait*"));
    long turns = status_number(target->pid, "voluntary_ctxt_switches");
    AWAIT(status_number(target->pid, "voluntary_ctxt_switches") > turns + 100);
    program_send(target, "sleep\n");
    AWAIT(shows(directory, "*Stall 1 at *asleep*"));
}

TEST(a_full_profile_is_replaced_and_sampling_goes_on)
{
    g_autoptr(Scratch) directory = scratch_new();
    g_autoptr(Program) target = target_start("changing storm");
    g_autoptr(Program) server = start_top_with(directory, target->pid, "-r 1000");
    AWAIT(shows(directory, "*breed_threads*The totals began again*"));
    tmux(directory, "send w");
    AWAIT(shows(directory, "*Saved * snapshots to stackshot.shot*"));
    g_autoptr(Program) saved = program_run("stackshot report -a %s/stackshot.shot", directory);
    assert_contains(program_output(saved), "breed_threads");
    tmux(directory, "send q");
    AWAIT(shows(directory, "before\nrestored 0\n*"));
}

TEST(it_takes_a_port_beside_an_id)
{
    g_autoptr(Scratch) directory = scratch_new();
    g_autoptr(Program) service = target_start("service");
    g_autofree char *port = program_read_line(service);
    g_autofree char *options = g_strconcat("--port ", port, NULL);
    g_autoptr(Program) target = target_start("costs spread");
    g_autoptr(Program) server = start_top_with(directory, target->pid, options);
    AWAIT(shows(directory, "*validate*") && shows(directory, "*service*accept*"));
}
