/* Nothing that a target can see of itself changes when it is sampled. Each target checks itself. */
#include <sched.h>
#include <signal.h>
#include <unistd.h>

#include "support/document.h"
#include "support/suites.h"

static const char *const calls[] = {
    "pipe",    "socket", "writev",    "waitall",         "recvmmsg", "terminal", "tcdrain",
    "urandom", "zero",   "getrandom", "copy_file_range", "sendfile", "io_uring",
};

#define SNAPSHOTS (slowness() == 1 ? 300 : 100)

/* The count in the note may include a call of the thread at the other end. */
#define HARM_NOTE "No such thread was stopped again"

/* Returns how many of the calls of an `exact` target had a wrong result. */
static long count_wrong_calls(Program *target)
{
    long numbers[2];
    parse_numbers(program_output(target), numbers, 2);
    ck_assert_int_gt(numbers[0], 0);
    return numbers[1];
}

static Json *sample_through(const char *prefix, const Program *target, const char *options)
{
    g_autoptr(Program) run = program_run("%s -p %d -n %d -r 1000 --show 0 -a -f json %s", prefix,
                                         target->pid, SNAPSHOTS, options);
    return json_parse(program_output(run));
}

static char *notes_of(const Json *document)
{
    return json_dumps(json_at(document, "notes"), 0);
}

/* The second half computes between calls beside a spinning thread, so that it does get stopped. */
TEST_EACH(no_call_changes_its_result, 2 * G_N_ELEMENTS(calls))
{
    SKIP_WITHOUT_KERNEL_SAMPLES();
    g_autoptr(Program) target = target_start("exact %s %s", calls[_i / 2], _i % 2 ? "2000 1" : "");
    g_autoptr(Json) document = sample_through("stackshot", target, "");
    ck_assert_int_eq(count_wrong_calls(target), 0);
    ck_assert_int_gt(cost_of(document, "make_calls", "total"), SNAPSHOTS * 9 / 10);
}

/* The control for the test above, and the rule that harm is told of and never repeated. */
TEST_EACH(a_cut_is_counted_and_never_happens_to_that_thread_again, G_N_ELEMENTS(calls) - 1)
{
    SKIP_WITHOUT_KERNEL_SAMPLES();
    g_autoptr(Program) target = target_start("exact %s", calls[_i]);
    g_autoptr(Json) document = sample_through("stackshot", target, "--stop all");
    ck_assert_int_eq(count_wrong_calls(target), 1);
    g_autofree char *notes = notes_of(document);
    assert_contains(notes, HARM_NOTE);
    ck_assert_int_gt(cost_of(document, "make_calls", "total"), SNAPSHOTS * 9 / 10);
}

TEST_EACH(a_first_big_write_after_long_computing_is_whole, 2)
{
    SKIP_WITHOUT_PERF_EVENTS();
    g_autoptr(Program) target = target_start("exact %s 35000 1", calls[_i]);
    g_autofree char *options =
        g_strdup_printf("-n %d -r 2000 --show 0", MAX(3000 / slowness(), 600));
    g_autoptr(Json) document = sample(target, options);
    ck_assert_int_eq(count_wrong_calls(target), 0);
    ck_assert_int_gt(number_at(document, "summary.median_pause_ns"), 0);
}

TEST_EACH(an_unprivileged_user_cuts_nothing_either, 2)
{
    SKIP_UNLESS_ROOT();
    SKIP_UNLESS(anyone_can_open_perf_events(), NO_PERF_EVENTS);
    g_autoptr(Scratch) programs = scratch_with_programs("exact");
    g_autoptr(Program) target =
        target_start(AS_NOBODY "%s/exact %s", programs, _i ? "urandom" : "pipe");
    g_autofree char *stackshot = g_strdup_printf(AS_NOBODY "%s/stackshot", programs);
    g_autoptr(Json) document = sample_through(stackshot, target, "");
    ck_assert_int_eq(count_wrong_calls(target), 0);
    if (_i) /* it never blocks, and hardly runs in user code */
        return;
    long seen = cost_of(document, "make_calls", "total");
    ck_assert_int_gt(seen, 0);
    KNOWN_FAILURE_UNLESS(
        seen > SNAPSHOTS * 9 / 10,
        "without kernel samples, a busy writer has a stack in under 90% of snapshots", "%ld of %d",
        seen, SNAPSHOTS);
}

static bool has_written_much(pid_t pid)
{
    g_autofree char *counts = file_text("/proc/%d/io", pid);
    long written;
    parse_numbers(strstr(counts, "wchar:") + strlen("wchar:"), &written, 1);
    return written >= 1 << 20;
}

TEST_EACH(without_perf_events_a_writer_is_read_only_when_it_sleeps, 2)
{
    g_autoptr(Program) target = target_start("exact pipe %s", _i ? "1000 1" : "");
    AWAIT(has_written_much(target->pid));
    g_autoptr(Json) document = sample_through("no-perf stackshot", target, "-n 300");
    ck_assert_int_eq(count_wrong_calls(target), 0);
    const Json *row = summary_row(document, "make_calls");
    long seen = row ? number_at(row, "total") : 0;
    if (_i == 0) /* its reader may keep up so well that it hardly sleeps */
        KNOWN_FAILURE_UNLESS(seen > 150,
                             "without perf events, a writer's sleeps can be too brief for half its "
                             "stacks to be read",
                             "%ld of 300", seen);
    else /* one that mostly computes is seldom found asleep */
        ck_assert_int_gt(seen, 0);

    g_autofree char *notes = notes_of(document);
    assert_contains(notes, "No perf events (a seccomp filter forbids them)");
    assert_contains(notes, "--cap-add=PERFMON");
}

TEST(without_perf_events_a_writer_with_long_sleeps_has_its_stacks)
{
    g_autoptr(Program) target = target_start("exact slow-pipe");
    AWAIT(has_written_much(target->pid));
    g_autoptr(Json) document = sample_through("no-perf stackshot", target, "");
    ck_assert_int_eq(count_wrong_calls(target), 0);
    ck_assert_int_gt(cost_of(document, "make_calls", "total"), SNAPSHOTS * 9 / 10);
}

TEST_EACH(without_perf_events_a_thread_is_cut_at_most_once, G_N_ELEMENTS(calls) - 1)
{
    g_autoptr(Program) target = target_start("exact %s", calls[_i]);
    g_autoptr(Json) document = sample_through("no-perf stackshot", target, "");
    long wrong = count_wrong_calls(target);
    ck_assert_int_le(wrong, 1);
    g_autofree char *notes = notes_of(document);
    ck_assert_msg(!wrong || strstr(notes, HARM_NOTE), "%s", notes);
}

TEST(without_perf_events_a_computing_thread_has_all_its_stacks)
{
    g_autoptr(Program) target = target_start("deep 200");
    g_autoptr(Json) document = sample_through("no-perf stackshot", target, "");
    ck_assert_int_eq(cost_of(document, "main", "total"), SNAPSHOTS);
}

static const char *const listeners[] = {"catch", "block", "signalfd", "sigwait", "plain"};

TEST_EACH(the_target_sees_no_signal_even_if_stackshot_is_killed, G_N_ELEMENTS(listeners))
{
    SKIP_WITHOUT_PERF_EVENTS();
    g_autoptr(Program) target = target_start("listener %s", listeners[_i]);
    g_autoptr(Json) document = sample_through("stackshot", target, "");
    ck_assert_int_eq(cost_of(document, "spin", "total"), 2 * SNAPSHOTS);
    bool has_free_signal = g_str_equal(listeners[_i], "plain");
    ck_assert_int_eq(number_at(document, "summary.median_pause_ns") > 0, has_free_signal);
    for (int round = 0; round < 20; round++) {
        g_autoptr(Program) stackshot = program_start("stackshot -p %d -r 10000", target->pid);
        await_sampling(stackshot);
    }
    ck_assert_str_eq(program_output(target), "0\n");
}

static bool leave_last_cpu(void)
{
    cpu_set_t set;
    sched_getaffinity(0, sizeof set, &set);
    CPU_CLR(last_allowed_cpu(), &set);
    return sched_setaffinity(0, sizeof set, &set) == 0;
}

/* While a thread is attached, even a signal that it ignores interrupts it. */
TEST(a_process_that_gets_ignored_signals_is_soon_left_unattached)
{
    SKIP_WITHOUT_PERF_EVENTS();
    g_autoptr(Program) target = target_start("listener plain");
    g_autoptr(Program) stackshot =
        program_start("taskset -c %d stackshot -p %d -n 1000 -r 1000 --show all -f json",
                      last_allowed_cpu(), target->pid);
    /* On stackshot's own CPU, the test would never run while a thread is attached. */
    SKIP_UNLESS(leave_last_cpu(), "needs two CPUs");
    pid_t spinner = find_thread(target->pid, "spinner");
    AWAIT(find_thread(stackshot->pid, "sampler")); /* it may be too far behind ever to sleep */
    while (find_thread(stackshot->pid, "sampler") || state_of(stackshot->pid) == 'R')
        tgkill(target->pid, spinner, SIGCHLD);
    g_autoptr(Json) document = json_parse(program_output(stackshot));
    ck_assert_uint_eq(length_at(document, "snapshots"), 1000);
    ck_assert_int_ne(state_of(spinner), 0);
    unsigned paused = 0;
    for (size_t i = 900; i < 1000; i++)
        paused += number_at(json_array_get(json_at(document, "snapshots"), i), "pause_ns") > 0;
    /* Only a signal that is delivered during an attach is seen, and one sent in the stop is not. */
    KNOWN_FAILURE_UNLESS(paused == 0, "ignored signals can go unseen for 900 snapshots",
                         "%u pauses in the last 100", paused);
}

static const char *const ways[] = {"stackshot run", "stackshot run --stop all",
                                   "stackshot run --stop none", "no-perf stackshot run"};

TEST_EACH(a_crash_leaves_a_whole_core_and_is_reported, G_N_ELEMENTS(ways))
{
    SKIP_UNLESS(kernel_dumps_here(), NO_CORE_FILES);
    for (int round = 0; round < 4; round++) {
        g_autoptr(Scratch) directory = scratch_new();
        g_autoptr(Program) run = program_run(
            "env -C %s prlimit --core=unlimited %s -r 2000 --show 0 -- sensitive crash 30",
            directory, ways[_i]);
        ck_assert_int_eq(run->status, 128 + SIGABRT);
        assert_contains(run->err, "crashed with SIGABRT");
        g_autoptr(Program) size = program_run("sh -c 'cat %s/core* | wc -c'", directory);
        ck_assert_int_gt(g_ascii_strtoll(program_output(size), NULL, 10), 30 << 20);
    }
}

/* Longer than the gap in which stackshot first opens a program's libraries. */
#define CHILD_LIFE_MS (300 * slowness())

TEST(a_child_that_crashes_is_reported_and_sampling_goes_on)
{
    SKIP_UNLESS(kernel_dumps_here(), NO_CORE_FILES);
    g_autoptr(Scratch) directory = scratch_new();
    g_autoptr(Program) run = program_run(
        "env -C %s prlimit --core=unlimited stackshot run -r 2000 --show 0 -f json -o - -- "
        "bash -c 'sensitive crash 30 %d; sensitive exit; true'",
        directory, CHILD_LIFE_MS);
    g_autoptr(Json) document = json_parse(program_output(run));
    g_autofree char *notes = notes_of(document);
    assert_contains(notes, "(sensitive) crashed with SIGABRT");
    ck_assert(json_is_null(json_at(document, "signal")));
}

TEST(a_debugger_can_always_attach_under_run)
{
    SKIP_WITHOUT_PERF_EVENTS();
    g_autoptr(Program) run =
        program_run("stackshot run -r 2000 -o /dev/null -- sensitive attach 1000");
    ck_assert_str_eq(program_output(run), "0\n");
}

TEST_EACH(a_leak_check_passes_under_run, 2)
{
    SKIP_UNLESS_BUILT("sensitive-asan");
    for (int round = 0; round < 30; round++) {
        g_autoptr(Program) run = program_run(
            "%s stackshot run -r 5000 -o /dev/null -- sensitive-asan exit", _i ? "no-perf" : "env");
        program_output(run);
        ck_assert_str_eq(run->err, "");
    }
}

TEST_EACH(a_set_user_id_child_keeps_its_privileges, 2)
{
    SKIP_UNLESS_ROOT();
    g_autoptr(Scratch) programs = scratch_with_programs("sensitive");
    g_autoptr(Program) install =
        program_run("install -m 4755 %1$s/sensitive %1$s/privileged", programs);
    program_output(install);
    g_autoptr(Program) run = program_run(
        "%2$s " AS_NOBODY
        "%1$s/stackshot run -r 5000 -o /dev/null -- %1$s/sensitive setuid 1000 %1$s/privileged",
        programs, _i ? "no-perf" : "env");
    ck_assert_str_eq(program_output(run), "0\n");
}

/* Its own schedstat and status are how stackshot tells what the kernel offers. */
TEST(without_run_counts_a_sleep_is_not_restarted_again_and_again)
{
    SKIP_UNLESS(can_create_namespaces(), NO_NAMESPACES);
    g_autoptr(Scratch) programs = scratch_with_programs("");
    g_autoptr(Program) target = target_start("calls 300000 1");
    g_autoptr(Program) stackshot = program_start(
        "unshare --mount bash -c 'mount --bind /dev/null /proc/$$/schedstat && mount --bind "
        "/dev/null /proc/$$/task/$$/status && "
        "exec " AS_NOBODY
        "--inh-caps=+sys_ptrace --ambient-caps=+sys_ptrace %s/stackshot -p %d -r 200 -f json'",
        programs, target->pid);
    await_sampling(stackshot);
    program_send(target, "\n");
    long numbers[4]; /* calls, wrong results, and the shortest and longest in microseconds */
    parse_numbers(strstr(program_output(target), "epoll_wait ") + strlen("epoll_wait"), numbers, 4);
    ck_assert_int_eq(numbers[1], 0);
    ck_assert_int_lt(numbers[3], 600000); /* one restart at the very worst */
    assert_contains(program_output(stackshot), "call_epoll_wait");
}

TEST_EACH(ctrl_c_ends_a_shell_loop, 2)
{
    g_autoptr(Program) target = target_start("deep 1");
    g_autoptr(Program) shell = program_start(
        "env --default-signal=INT setsid bash -c 'for i in 1 2; do %s %d; echo went on; done'",
        _i ? "stackshot -o /dev/null -d 100 -p" : "stackshot run -o /dev/null -- sleep",
        target->pid);
    AWAIT(find_descendant(shell->pid, "stackshot"));
    await_sampling(&(Program){.pid = find_descendant(shell->pid, "stackshot")});
    kill(-shell->pid, SIGINT);
    ck_assert_int_eq(program_wait(shell), 128 + SIGINT);
    ck_assert_str_eq(shell->out, "");
}

TEST(ctrl_c_is_not_lost_however_early_it_comes)
{
    for (int delay_us = 0; delay_us < 8000; delay_us += 100) {
        g_autoptr(Program) run = program_start(
            "env --default-signal=INT setsid stackshot run -o /dev/null -- sleep 1000");
        AWAIT(getsid(run->pid) == run->pid);
        g_usleep((gulong)delay_us); /* the moment of the signal is the input */
        kill(-run->pid, SIGINT);
        ck_assert_int_eq(program_wait(run), 128 + SIGINT);
    }
}

/* Without a core to write, it is gone between two snapshots. */
TEST(a_crash_is_reported_although_its_parent_reaps_it_at_once)
{
    g_autoptr(Program) kernel = program_run("uname -r");
    SKIP_UNLESS(strverscmp(program_output(kernel), "6.15") >= 0, "needs Linux 6.15");
    g_autoptr(Program) run = program_run(
        "prlimit --core=0 stackshot run -r 500 --show 0 -- sh -c 'sensitive crash 1 %d; true'",
        CHILD_LIFE_MS);
    assert_contains(run->err, "(sensitive) crashed with SIGABRT");
}
