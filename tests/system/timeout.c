/* stackshot run --timeout. A `read` on the standard input hangs until the test closes that. */
#include <signal.h>

#include "cli/group_signals.h"
#include "support/document.h"
#include "support/suites.h"

/* Unlike program_wait, this keeps the input open until stackshot has exited. */
static int await_exit(Program *run)
{
    AWAIT(state_of(run->pid) == 'Z');
    return program_wait(run);
}

static pid_t read_pid(Program *run)
{
    g_autofree char *line = program_read_line(run);
    return (pid_t)strtol(line, NULL, 10);
}

static Json *read_report(const Scratch *scratch)
{
    g_autofree char *text = file_text("%s/report.json", scratch);
    return json_parse(text);
}

static const struct {
    const char *command;
    int status;
} endings[] = {{"true", 0},
               {"sh -c 'exit 7'", 7},
               {"sh -c 'kill $$'", 128 + SIGTERM},
               {"no-such-program", 127}};

TEST_EACH(a_program_that_ends_in_time_keeps_its_status, G_N_ELEMENTS(endings))
{
    g_autoptr(Program) run = program_run("stackshot run --timeout 1h -- %s", endings[_i].command);
    ck_assert_int_eq(run->status, endings[_i].status);
    assert_lacks(run->err, "timed out");
}

TEST(a_signal_still_ends_sampling_and_reaches_the_program)
{
    g_autoptr(Program) run = target_start("stackshot run --timeout 1h -- chain-gcc-O2");
    await_sampling(run);
    kill(run->pid, SIGTERM);
    ck_assert_int_eq(program_wait(run), 128 + SIGTERM);
    assert_contains(run->err, "spin_leaf");
}

TEST(the_verdict_is_about_the_end_and_a_recording_keeps_the_whole_run)
{
    g_autoptr(Scratch) scratch = scratch_new();
    g_autoptr(Program) run =
        program_start("stackshot run --timeout 3 --show 0 -o %1$s/report.json -o %1$s/run.shot -- "
                      "sh -c 'changing exit 500 0; deadlock ring; true'",
                      scratch);
    ck_assert_int_eq(await_exit(run), 124);
    assert_contains(run->err, "1. Deadlock");
    g_autoptr(Json) document = read_report(scratch);
    ck_assert_str_eq(text_at(document, "findings.0.kind"), "deadlock");
    ck_assert_ptr_null(summary_row(document, "brief_work"));
    g_autoptr(Program) whole = program_run("stackshot report %s/run.shot", scratch);
    assert_contains(program_output(whole), "brief_work");
}

TEST(the_verdict_comes_before_sigterm_which_a_stopped_process_can_handle)
{
    g_autoptr(Program) run = program_start("stackshot run --timeout 1 -- sh -c 'trap \"echo "
                                           "cleaned up >&2; exit\" TERM; kill -STOP $$'");
    ck_assert_int_eq(await_exit(run), 124);
    assert_contains(run->err, "stopped by a signal");
    ck_assert(g_str_has_suffix(run->err, "cleaned up\n"));
}

TEST(an_orphan_in_its_own_session_that_ignores_sigterm_is_shown_and_ended)
{
    g_autoptr(Scratch) scratch = scratch_new();
    g_autoptr(Program) run = program_start(
        "stackshot run --timeout 1 -o %s/report.json -- sh -c 'setsid -f sh -c \"echo \\$\\$; exec "
        "env --ignore-signal=TERM sleep 600\"; read line'",
        scratch);
    pid_t orphan = read_pid(run);
    ck_assert_int_eq(await_exit(run), 124);
    ck_assert_int_eq(state_of(orphan), 0);
    g_autoptr(Json) document = read_report(scratch);
    ck_assert_int_eq(number_at(thread_named(json_at(document, "snapshots.0"), "sleep"), "pid"),
                     orphan);
}

TEST(a_daemon_that_holds_the_scripts_pipe_is_named)
{
    g_autoptr(Program) run =
        program_start("stackshot run -f json --show 0 --timeout 3 -- sh -c 'port=$(service &)'");
    ck_assert_int_eq(await_exit(run), 124);
    g_autoptr(Json) document = json_parse(run->err);
    ck_assert_str_eq(text_at(document, "findings.0.kind"), "blocked");
    assert_contains(text_at(document, "findings.0.text"), "service.c");
}

TEST(a_child_that_stackshot_had_before_the_launch_is_left_alone)
{
    g_autoptr(Program) run = program_start(
        "sh -c 'sleep 600 >&- 2>&- & echo $!; exec stackshot run --timeout 100ms -- cat'");
    pid_t stranger = read_pid(run);
    ck_assert_int_eq(await_exit(run), 124);
    ck_assert_int_eq(state_of(stranger), 'S');
    kill(stranger, SIGKILL);
}

TEST(the_signal_witness_holds_no_pipe_of_stackshot)
{
    g_autoptr(Program) run = target_start("stackshot run -- service 7>&1");
    await_sampling(run);
    pid_t witness = find_descendant(run->pid, "signal-witness");
    AWAIT(state_of(witness) == 'S');
    g_autoptr(Program) list = program_run("ls -l /proc/%d/fd", witness);
    assert_lacks(program_output(list), "pipe:");
    kill(run->pid, SIGTERM);
    program_wait(run);
}

TEST(a_process_that_has_taken_the_id_of_the_signal_witness_is_left_alone)
{
    g_autoptr(Program) shell = program_start("sh -c 'sleep 600 & echo $!; wait $!; echo $?'");
    GroupSignals reaped = {.pid = read_pid(shell), .socket = -1};
    group_signals_clear(&reaped);
    kill(reaped.pid, SIGTERM);
    g_autofree char *status = program_read_line(shell);
    ck_assert_int_eq(strtol(status, NULL, 10), 128 + SIGTERM);
}

TEST_EACH(an_orphan_that_ends_is_reaped_during_sampling_and_after_it, 2)
{
    g_autoptr(Program) run = program_start(
        "stackshot run --timeout 1h %s -- sh -c '(sleep 600 & echo $!); read line; true'",
        _i ? "-d 1ms" : "");
    pid_t orphan = read_pid(run);
    AWAIT(status_number(orphan, "PPid") == run->pid);
    kill(orphan, SIGKILL);
    AWAIT(state_of(orphan) == 0);
    program_output(run);
}

TEST(the_time_runs_on_when_sampling_ends_first_and_stackshot_says_that_it_waits)
{
    g_autoptr(Program) run = program_start("stackshot run -d 50ms --timeout 3 -- deadlock ring");
    ck_assert_int_eq(await_exit(run), 124);
    assert_contains(run->err, "Waiting for deadlock (process ");
    assert_contains(run->err, "deadlock timed out after 3.0 s");
    assert_contains(strstr(run->err, "timed out"), "1. Deadlock");
}

TEST(json_on_standard_error_stays_one_document)
{
    g_autoptr(Program) run = program_start("stackshot run -f json --show 0 --timeout 100ms -- cat");
    ck_assert_int_eq(await_exit(run), 124);
    g_autoptr(Json) document = json_parse(run->err);
    assert_contains(run->err, "timed out after 100 ms");
}
