/* One instant, true shares, and targets that change under the sampling. */
#include <poll.h>
#include <sched.h>
#include <unistd.h>

#include "support/document.h"
#include "support/suites.h"

enum {
    TOKEN_THREADS = 9,
    TOKEN_SNAPSHOTS = 1200,
};

/* How many of the snapshots show the token in at least `holders` threads. */
/* Only those that claim to show one instant. */
static unsigned count_snapshots_with_holders(const Json *document, unsigned holders)
{
    unsigned count = 0;
    FOR_EACH (snapshot, document, "snapshots") {
        unsigned found = 0;
        FOR_EACH (thread, snapshot, "threads")
            found += frame_with(thread, "hold_token") != NULL;
        count += found >= holders && !flag_at(snapshot, "torn");
    }
    return count;
}

static bool shows_single_instants(const Json *document)
{
    return count_snapshots_with_holders(document, 2) == 0;
}

/* Returns what a tool that captured one thread at a time would see: thread i is i captures late. */
static Json *tear(const Json *document)
{
    const Json *snapshots = json_at(document, "snapshots");
    Json *torn = json_array();
    for (size_t first = 0; first + TOKEN_THREADS <= json_array_size(snapshots); first++) {
        Json *threads = json_array();
        for (size_t i = 0; i < TOKEN_THREADS; i++)
            json_array_append(
                threads,
                json_array_get(json_at(json_array_get(snapshots, first + i), "threads"), i));
        json_array_append_new(torn, json_pack("{s:o, s:b}", "threads", threads, "torn", false));
    }
    return json_pack("{s:o}", "snapshots", torn);
}

TEST_EACH(a_token_is_never_seen_in_two_threads, 2)
{
    g_autoptr(Program) target = target_start("token");
    g_autoptr(Program) run = program_start("stackshot -f json --show all -a -p %d -n %d -r 1000 %s",
                                           target->pid, TOKEN_SNAPSHOTS, STOP_MODE(_i));
    /* The target's own measurement should end with the sampling, so end it when output begins. */
    poll(&(struct pollfd){run->output, POLLIN, 0}, 1, DEADLINE_S * 1000);
    double held_share = g_ascii_strtod(program_output(target), NULL);
    g_autoptr(Json) document = json_parse(program_output(run));
    ck_assert_uint_eq(length_at(document, "snapshots"), TOKEN_SNAPSHOTS);
    FOR_EACH (snapshot, document, "snapshots") {
        ck_assert_uint_eq(length_at(snapshot, "threads"), TOKEN_THREADS);
        /* By default, a thread that is in a system call is sampled and not stopped. */
        ck_assert(!flag_at(snapshot, "torn") || (!_i && number_at(snapshot, "skew_ns") > 0));
    }
    ck_assert(shows_single_instants(document));

    g_autoptr(Json) torn = tear(document);
    ck_assert_msg(!shows_single_instants(torn), "the control passed, so the check proves nothing");

    ck_assert_uint_ge(count_snapshots_with_holders(document, 1), 100);
    double seen = (double)cost_of(document, "hold_token", "total_ns") * TOKEN_THREADS /
                  (double)number_at(document, "summary.total_ns");
    /* The token soon reaches a thread that stackshot keeps off its CPU, and waits there. */
    ck_assert_msg(seen > 0.3 * held_share && seen < 1.15 * held_share, "%f of %f", seen,
                  held_share);
    KNOWN_FAILURE_UNLESS(seen > 0.85 * held_share,
                         "the share of a token that moves every 50 us is not within 15%",
                         "%.2f times the truth", seen / held_share);
}

static double share_of(const Json *document, const char *function)
{
    return (double)cost_of(document, function, "total_ns") /
           (double)cost_of(document, "run_cycles", "total_ns");
}

TEST(a_cycle_as_long_as_the_interval_gets_its_true_shares)
{
    g_autoptr(Program) target = target_start("cycle");
    AWAIT(count_threads_in(target->pid, "S") == 2);
    g_autoptr(Json) document = sample(target, "-n 600 -r 100 --show 0");
    char *truth = (char *)program_output(target);
    /* The standard error is at most 0.02. A fixed period would be off by 0.5 or more. */
    ck_assert_double_eq_tol(share_of(document, "compute"), g_ascii_strtod(truth, &truth), 0.11);
    ck_assert_double_eq_tol(share_of(document, "recurse"), g_ascii_strtod(truth, &truth), 0.11);
    ck_assert_double_eq_tol(share_of(document, "rest"), g_ascii_strtod(truth, &truth), 0.11);
    ck_assert_int_eq(cost_of(document, "run_cycles", "total"), 600);
    ck_assert_int_eq(cost_of(document, "compute", "running"),
                     cost_of(document, "compute", "total"));
    ck_assert_int_lt(cost_of(document, "rest", "running"), cost_of(document, "rest", "total") / 2);
}

TEST(a_pool_of_brief_workers_is_not_seen_only_when_quiet)
{
    g_autoptr(Program) target = target_start("pool 32 %d %d", 100 * slowness(), 10000 * slowness());
    g_autoptr(Json) document = sample(target, "-n 1500 -r 200 --show 0 -a");
    double truth = g_ascii_strtod(program_output(target), NULL);
    double seen = 32.0 * (double)cost_of(document, "work", "total_ns") /
                  (double)cost_of(document, "serve", "total_ns");
    /* The standard error is 2%. Unweighted snapshots would see from 0.4 to 1.5 of the work. */
    ck_assert_double_eq_tol(seen / truth, 1, 0.15);
}

TEST_EACH(blocked_calls_keep_their_results_and_have_whole_stacks, 3)
{
    static const char *const builds[] = {"blocked", "blocked-O0", "blocked-i386"};
    SKIP_UNLESS_BUILT(builds[_i]);
    g_autoptr(Program) target = target_start("%s", builds[_i]);
    AWAIT(count_threads_in(target->pid, "S") == 6);
    g_autoptr(Json) document = sample(target, "-n 50 -r 500");
    FOR_EACH (snapshot, document, "snapshots") {
        assert_whole_stack(thread_named(snapshot, "epoll"), "wait < wait_in_epoll < run_wait");
        assert_whole_stack(thread_named(snapshot, "signal"),
                           "sigtimedwait < wait_for_signal < run_wait");
        assert_whole_stack(thread_named(snapshot, "write"), "write < write_to_pipe < run_wait");

        const Json *guessed = thread_named(snapshot, "epoll-array");
        assert_whole_stack(guessed, "wait < epoll_under_array < run_wait");
        ck_assert_str_eq(text_at(frame_with(guessed, "run_wait"), "unwound_by"),
                         _i == 2 || ON_AARCH64 ? "cfi" : "scan");
        const Json *woken = thread_named(snapshot, "poll-array");
        assert_whole_stack(woken, "poll < poll_under_array < run_wait");
        ck_assert_str_eq(text_at(frame_with(woken, "run_wait"), "unwound_by"), "cfi");
        ck_assert(g_pattern_match_simple("*poll", text_at(woken, "syscall")));
    }
    ck_assert_int_le(
        status_number(find_thread(target->pid, "poll-array"), "voluntary_ctxt_switches"), 15);
    ck_assert_str_eq(program_output(target),
                     "epoll=1 signal=10 write=1048576 epoll-array=1 poll-array=1 \n");
}

TEST(nothing_stays_attached_between_snapshots)
{
    g_autoptr(Program) target = target_start("chain-gcc-O2");
    pid_t spinner = find_thread(target->pid, "spinner");
    g_autoptr(Program) stackshot = program_start("stackshot -p %d --on-demand", target->pid);
    for (int i = 0; i < 5; i++) {
        program_send(stackshot, "\n");
        program_await_line(stackshot, "Snapshot ");
        ck_assert_int_eq(status_number(spinner, "TracerPid"), 0);
        ck_assert_int_eq(state_of(spinner), 'R');
    }
    ck_assert_int_ne(state_of(stackshot->pid), 'Z');
}

TEST(nothing_stays_attached_while_sampling_at_a_rate)
{
    g_autoptr(Program) target = target_start("chain-gcc-O2");
    pid_t spinner = find_thread(target->pid, "spinner");
    g_autoptr(Program) stackshot = program_start("stackshot -p %d -r 200 --args", target->pid);
    await_sampling(stackshot);
    AWAIT(status_number(spinner, "TracerPid") == 0 && state_of(spinner) == 'R');
    ck_assert_int_ne(state_of(stackshot->pid), 'Z');
}

TEST(a_library_that_replaces_another_gets_its_own_names)
{
    g_autoptr(Json) document = sample_run(
        "-r 500 changing plugins $STACKSHOT_TARGETS/first.so $STACKSHOT_TARGETS/second.so");
    FOR_EACH (snapshot, document, "snapshots") {
        const Json *thread = json_at(snapshot, "threads.0");
        if (frame_with(thread, "first_plugin_work"))
            assert_whole_stack(thread, "plugin_run < run_plugin < run_first_plugin");
        if (frame_with(thread, "other_plugin_work"))
            assert_whole_stack(thread, "plugin_run < run_plugin < run_second_plugin");
    }
    ck_assert_int_gt(cost_of(document, "first_plugin_work", "total"), 0);
    ck_assert_int_gt(cost_of(document, "other_plugin_work", "total"), 0);
}

TEST_EACH(sampling_follows_an_exec, 4)
{
    g_autoptr(Json) document =
        sample_run("-r 500 %s changing %s $STACKSHOT_TARGETS/changing plugins "
                   "$STACKSHOT_TARGETS/{first,second}.so",
                   STOP_MODE(_i), _i < 2 ? "exec" : "exec-in-thread");
    ck_assert_int_gt(cost_of(document, "exec_later", "total"), 0);
    ck_assert_int_gt(cost_of(document, "run_second_plugin", "total"), 0);
}

TEST(a_thread_id_selects_its_process)
{
    g_autoptr(Program) target = target_start("chain-gcc-O2");
    Program thread = {.pid = find_thread(target->pid, "spinner")};
    g_autoptr(Json) document = sample(&thread, "-n 1");
    ck_assert_int_eq(number_at(document, "pid"), target->pid);
    ck_assert_int_eq(length_at(document, "snapshots.0.threads"), 2);
}

TEST(the_end_of_the_target_ends_sampling_and_still_reports)
{
    g_autoptr(Program) target = target_start("token");
    g_autoptr(Program) stackshot = program_start("stackshot -p %d -r 200", target->pid);
    await_sampling(stackshot);
    program_output(target);
    assert_contains(program_output(stackshot), "pass_token");
    assert_contains(stackshot->out, "The process ended");
}

TEST(children_are_sampled_only_when_asked)
{
    g_autoptr(Program) parent = target_start("bash -c '(token; true); true'");
    g_autoptr(Json) alone = sample(parent, "-n 2 -r 100");
    ck_assert_int_eq(length_at(alone, "snapshots.0.threads"), 1);
    g_autoptr(Json) family = sample(parent, "-n 2 -r 100 --children -a");
    ck_assert_int_eq(length_at(family, "snapshots.0.threads"), 11);
    ck_assert_int_gt(cost_of(family, "pass_token", "total"), 0);
}

TEST(shares_hold_when_stackshot_shares_the_targets_cpu)
{
    SKIP_UNLESS(can_preempt(), "needs SCHED_FIFO or Linux 6.12");
    g_autofree char *pinned = g_strdup_printf("taskset -c %d", sched_getcpu());
    g_autoptr(Program) target = target_start("%s pool 1 1000 1000", pinned);
    g_autoptr(Program) run =
        program_run("%s stackshot -p %d -n 300 -r 200 --show 0 -f json", pinned, target->pid);
    g_autoptr(Json) document = json_parse(program_output(run));
    ck_assert_int_gt(cost_of(document, "work", "total"), 60);
    ck_assert_int_lt(cost_of(document, "work", "total"), 240);
}
