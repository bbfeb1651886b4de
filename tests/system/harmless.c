/* The target's system calls, signals and job control are as they would have been. */
#include <errno.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/wait.h>
#include <unistd.h>

#include "arch/arch.h"
#include "capture/tracer.h"
#include "support/document.h"
#include "support/suites.h"

static Program *start_sampling(const Program *target, int mode)
{
    Program *stackshot =
        program_start("stackshot -p %d -r 2000 -f json --show 0 %s", target->pid, STOP_MODE(mode));
    await_sampling(stackshot);
    return stackshot;
}

/* AArch64 cannot restart these: epoll_pwait unblocks signals, and the others lose x0. */
static bool may_fail_if_caught_entering(const char *line)
{
    return ON_AARCH64 && g_regex_match_simple("^(epoll_pwait2?|semtimedop|io_uring) ", line, 0, 0);
}

/* The kernel reports the stop, and not the timeout, if the two come in the same microseconds. */
static bool began_again_as_it_timed_out(const char *line, long took_us, long timeout_us)
{
    return g_regex_match_simple("^(recv|accept) ", line, 0, 0) && took_us >= 2 * timeout_us &&
           took_us < 3 * timeout_us;
}

/* Checks what `calls` printed. A `longest_us` of 0 is no limit. */
static void assert_calls_undisturbed(Program *target, long shortest_us, long longest_us)
{
    g_auto(GStrv) lines = g_strsplit(program_output(target), "\n", -1);
    ck_assert_uint_eq(g_strv_length(lines), 15);
    for (char **line = lines; **line; line++) {
        long numbers[4];
        parse_numbers(strchr(*line, ' '), numbers, 4);
        long made = numbers[0], wrong = numbers[1], shortest = numbers[2], longest = numbers[3];
        if (may_fail_if_caught_entering(*line) &&
            (!longest_us || (wrong && longest < shortest_us / 4))) {
            KNOWN_FAILURE_UNLESS(wrong == 0, "on AArch64 a call stopped at its entry can get EINTR",
                                 "name, calls, wrong, shortest, longest: %s", *line);
            continue;
        }
        if (made == 0) {
            mark_skipped("this kernel lacks epoll_pwait2 or io_uring");
            continue;
        }
        ck_assert_msg(wrong == 0 && shortest >= shortest_us,
                      "name, calls, wrong, shortest, longest: %s", *line);
        if (longest_us && began_again_as_it_timed_out(*line, longest, shortest_us))
            KNOWN_FAILURE_UNLESS(longest <= longest_us,
                                 "a stop can restart a socket timeout just as it expires",
                                 "%ld us for a timeout of %ld us", longest, shortest_us);
        else
            ck_assert_msg(!longest_us || longest <= longest_us,
                          "name, calls, wrong, shortest, longest: %s", *line);
    }
}

/* A timeout that each stop restarted would never end. */
TEST_EACH(long_calls_keep_their_results_and_their_timing, 4)
{
    g_autoptr(Program) target = target_start("%s 1500000 1", _i < 2 ? "calls" : "calls-O0");
    g_autoptr(Program) stackshot = start_sampling(target, _i);
    program_send(target, "\n");
    assert_calls_undisturbed(target, 1490000, 2200000);
    program_output(stackshot);
}

TEST(calls_that_began_before_sampling_keep_their_timing)
{
    g_autoptr(Program) target = target_start("calls 3000000 1");
    program_send(target, "\n");
    AWAIT(find_thread(target->pid, "echo") && count_threads_in(target->pid, "RD") == 0);
    /* The age of the calls is the input: a restart would now add half to their timeouts. */
    gint64 halfway = g_get_monotonic_time() + 1500000;
    AWAIT(g_get_monotonic_time() > halfway);
    g_autoptr(Program) stackshot = start_sampling(target, 0);
    assert_calls_undisturbed(target, 2990000, 4000000);
}

TEST_EACH(rapid_calls_keep_their_results, 4)
{
    int count = MAX(1500 / slowness(), 150);
    g_autoptr(Program) target =
        target_start("%s %d 0", _i < 2 ? "calls" : "calls-O0", 200 * slowness());
    program_send(target, "\n");
    g_autofree char *options = g_strdup_printf("-n %d -r 2000 --show 0 %s", count, STOP_MODE(_i));
    g_autoptr(Json) document = sample(target, options);
    ck_assert_int_gt(cost_of(document, "call_sigtimedwait", "total"), count / 3);
    assert_calls_undisturbed(target, 0, 0);
}

TEST(sleeping_threads_in_bare_system_calls_have_stacks_to_the_root)
{
    g_autoptr(Program) target = target_start("calls 100000000 1");
    program_send(target, "\n");
    AWAIT(find_thread(target->pid, "echo") && count_threads_in(target->pid, "RD") == 0);
    g_autoptr(Json) document = sample(target, "-n 1");
    FOR_EACH (thread, document, "snapshots.0.threads")
        assert_whole_stack(thread, "");
    assert_whole_stack(thread_named(json_at(document, "snapshots.0"), "semtimedop"), "repeat");
}

TEST_EACH(a_blocked_large_write_is_not_cut_short, 2)
{
    g_autoptr(Program) target = target_start("transfer %s -1", _i ? "socket" : "pipe");
    AWAIT(count_threads_in(target->pid, "S") == 2);
    g_autoptr(Json) document = sample(target, "-n 500 -r 2000 --show 0");
    ck_assert_int_eq(cost_of(document, "write_all", "total"), 500);
    ck_assert_str_eq(program_output(target), "1 0 0\n");
}

TEST_EACH(a_write_that_is_under_way_loses_no_data, 4)
{
    g_autoptr(Program) target = target_start("transfer %s 0", _i < 2 ? "socket" : "pipe");
    g_autofree char *options =
        g_strdup_printf("-n %d -r 2000 --show 0 %s", MAX(500 / slowness(), 50), STOP_MODE(_i));
    json_decref(sample(target, options));
    long numbers[3];
    parse_numbers(program_output(target), numbers, 3);
    ck_assert_int_gt(numbers[0], 0);
    ck_assert_int_eq(numbers[2], 0);
}

static void assert_every_signal_arrived(Program *target)
{
    long numbers[3];
    parse_numbers(program_output(target), numbers, 3);
    ck_assert_int_ge(numbers[0], 20000);
    ck_assert_int_eq(numbers[1], numbers[0]);
    ck_assert_int_eq(numbers[2], 0);
}

TEST_EACH(no_queued_signal_is_lost_doubled_or_altered, 2)
{
    g_autoptr(Program) target = target_start("signalled");
    g_autoptr(Program) stackshot = start_sampling(target, _i);
    program_send(target, "\n");
    assert_every_signal_arrived(target);
    g_autoptr(Json) document = json_parse(program_output(stackshot));
    ck_assert_int_gt(cost_of(document, "send_all", "total"), 20);
}

static void do_nothing(int number G_GNUC_UNUSED)
{
}

/* Starts a child that only a signal can wake. Its exit status is the errno of its epoll_wait. */
static pid_t start_waiting_for_signal(void)
{
    pid_t pid = fork();
    if (pid == 0) {
        sigaction(SIGUSR1, &(struct sigaction){.sa_handler = do_nothing}, NULL);
        _exit(epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, -1) < 0 ? errno : 0);
    }
    AWAIT(state_of(pid) == 'S');
    return pid;
}

TEST(a_signal_that_comes_in_a_pause_interrupts_the_call)
{
    Tracee tracee = {
        .tid = start_waiting_for_signal(), .arch = arch_native(), .timer = STOP_TIMER_CLOSED};
    g_autoptr(Tracer) tracer = tracer_new();
    tracer_attach(tracer, &tracee);
    tracer_interrupt(&tracee);
    AWAIT((tracer_poll(&tracee), tracee.state == TRACEE_STOPPED));
    kill(tracee.tid, SIGUSR1);
    tracer_release(tracer, &tracee);
    int status;
    AWAIT(waitpid(tracee.tid, &status, WNOHANG) == tracee.tid);
    ck_assert(WIFEXITED(status));
    ck_assert_int_eq(WEXITSTATUS(status), EINTR);
}

static const int fatal_signals[] = {SIGKILL, SIGABRT, SIGTERM, SIGINT};

TEST_EACH(the_target_survives_stackshots_end_at_any_moment, 2 * G_N_ELEMENTS(fatal_signals))
{
    int number = fatal_signals[_i / 2];
    g_autoptr(Program) target = target_start("signalled");
    program_send(target, "\n");
    for (int round = 0; round < 15; round++) {
        g_autoptr(Program) stackshot = program_start(
            "prlimit --core=0 stackshot -p %d -r 10000 --show 0 %s", target->pid, STOP_MODE(_i));
        await_sampling(stackshot);
        kill(stackshot->pid, number);
        bool reports = number == SIGTERM || number == SIGINT;
        ck_assert_int_eq(program_wait(stackshot), reports ? 0 : 128 + number);
        AWAIT(count_threads_in(target->pid, "RS") == 3);
    }
    assert_every_signal_arrived(target);
}

TEST_EACH(ctrl_z_never_suspends_stackshot_in_a_pause, 2)
{
    g_autoptr(Program) target = target_start("pool 4 1000 0");
    g_autoptr(Program) stackshot = start_sampling(target, _i);
    for (int round = 0; round < 100; round++) {
        kill(stackshot->pid, SIGTSTP);
        AWAIT(count_threads_in(stackshot->pid, "RSD") == 0);
        AWAIT(count_threads_in(target->pid, "RS") == 5);
        pid_t worker = find_thread(target->pid, "worker");
        long stops = status_number(worker, "voluntary_ctxt_switches");
        kill(stackshot->pid, SIGCONT);
        AWAIT(status_number(worker, "voluntary_ctxt_switches") > stops);
    }
    kill(stackshot->pid, SIGINT);
    program_output(stackshot);
}

/* What the target's parent, which is this test, has been told since it last asked. */
static int news_for_parent(pid_t pid)
{
    siginfo_t info = {0};
    ck_assert_int_eq(waitid(P_PID, (id_t)pid, &info, WSTOPPED | WCONTINUED | WEXITED | WNOHANG), 0);
    return info.si_pid ? info.si_code : 0;
}

TEST_EACH(a_stopped_process_stays_stopped_and_its_parent_sees_nothing, 2)
{
    g_autoptr(Program) target = target_start("chain-gcc-O0");
    AWAIT(state_of(target->pid) == 'S');
    kill(target->pid, SIGSTOP);
    AWAIT(news_for_parent(target->pid) == CLD_STOPPED);
    g_autofree char *options = g_strconcat("-n 200 -r 2000 ", STOP_MODE(_i), NULL);
    g_autoptr(Json) document = sample(target, options);
    FOR_EACH (snapshot, document, "snapshots") {
        ck_assert_str_eq(text_at(snapshot, "threads.1.state"), "stopped");
        assert_whole_stack(json_at(snapshot, "threads.1"), "outer < spinner");
    }
    AWAIT(count_threads_in(target->pid, "T") == 2);
    ck_assert_int_eq(news_for_parent(target->pid), 0);
}

TEST_EACH(job_control_works_in_mid_run, 2)
{
    g_autoptr(Program) target = target_start("pool 3 1000 0");
    g_autoptr(Program) stackshot = start_sampling(target, _i);
    for (int round = 0; round < 100; round++) {
        kill(target->pid, round % 2 ? SIGSTOP : SIGTSTP);
        AWAIT(news_for_parent(target->pid) == CLD_STOPPED);
        AWAIT(count_threads_in(target->pid, "Tt") == 4);
        kill(target->pid, SIGCONT);
        AWAIT(news_for_parent(target->pid) == CLD_CONTINUED);
        AWAIT(count_threads_in(target->pid, "R") >= 3);
    }
}

TEST_EACH(the_parent_of_a_running_target_gets_no_signal, 2)
{
    g_autoptr(Program) target = target_start("pool 3 1000 0");
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    g_autofree char *options = g_strconcat("-n 500 -r 2000 --show 0 ", STOP_MODE(_i), NULL);
    json_decref(sample(target, options));
    /* Only the first SIGCHLD is kept, so one from the target would hide stackshot's own. */
    siginfo_t info;
    ck_assert_int_eq(sigwaitinfo(&signals, &info), SIGCHLD);
    ck_assert_int_ne(info.si_pid, target->pid);
    ck_assert_int_eq(news_for_parent(target->pid), 0);
}

TEST(a_stalled_or_closed_pipe_leaves_the_target_running)
{
    g_autoptr(Program) target = target_start("pool 3 1000 0");
    g_autoptr(Program) stackshot =
        program_start("stackshot -p %d -n 500 -r 2000 -a --show all", target->pid);
    g_free(program_read_line(stackshot));
    AWAIT(state_of(stackshot->pid) == 'S');
    ck_assert_uint_eq(count_threads_in(target->pid, "RS"), 4);
    close(stackshot->output);
    stackshot->output = -1;
    ck_assert_int_eq(program_wait(stackshot), 0);
    ck_assert_str_eq(stackshot->err, "");
    program_output(target);
}

TEST(a_full_disk_is_an_error_and_the_other_outputs_still_come)
{
    g_autoptr(Program) target = target_start("pool 3 1000 0");
    g_autoptr(Program) stackshot =
        program_run("stackshot -p %d -r 1000 -n 20 -o /dev/full -o -", target->pid);
    ck_assert_int_eq(stackshot->status, 1);
    assert_contains(stackshot->err, "No space left on device");
    assert_contains(stackshot->out, "Call summary");
    program_output(target);
}
