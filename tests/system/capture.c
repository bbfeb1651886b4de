/* One instant, true shares, and targets that change under the sampling. */
#include <sched.h>
#include <unistd.h>

#include "arch/arch.h"
#include "support/document.h"
#include "support/suites.h"

TEST_EACH(a_token_is_never_seen_in_two_threads, 2)
{
    g_autoptr(Program) target = target_start("token");
    g_autofree char *options = g_strconcat("-n 600 -r 500 ", STOP_MODE(_i), NULL);
    g_autoptr(Json) document = sample(target, options);
    unsigned seen = 0, torn = 0;
    FOR_EACH (snapshot, document, "snapshots") {
        unsigned holders = 0;
        FOR_EACH (thread, snapshot, "threads")
            holders += frame_with(thread, "hold_token") != NULL;
        ck_assert_int_eq(json_array_size(json_at(snapshot, "threads")), 9);
        ck_assert_uint_le(holders, 1);
        seen += holders;
        torn += json_is_true(json_at(snapshot, "torn"));
    }
    ck_assert_int_eq(number_at(document, "summary.snapshots"), 600);
    /* It is mostly on its way between two, more so on a slow machine. */
    ck_assert_uint_ge(seen, 10);
    ck_assert_uint_eq(torn, 0);
}

static double share_of(const Json *document, const char *function)
{
    return (double)cost_of(document, function, "total_ns") /
           (double)cost_of(document, "run_cycles", "total_ns");
}

TEST(a_cycle_as_long_as_the_interval_gets_its_true_shares)
{
    g_autoptr(Program) target = target_start("cycle");
    g_autoptr(Json) document = sample(target, "-n 600 -r 100 --show 0");
    char *truth = (char *)program_output(target);
    /* The standard error is at most 0.02. A fixed period would be off by 0.5 or more. */
    ck_assert_double_eq_tol(share_of(document, "compute"), g_ascii_strtod(truth, &truth), 0.11);
    ck_assert_double_eq_tol(share_of(document, "recurse"), g_ascii_strtod(truth, &truth), 0.11);
    ck_assert_double_eq_tol(share_of(document, "rest"), g_ascii_strtod(truth, &truth), 0.11);
    ck_assert_int_gt(cost_of(document, "run_cycles", "total"), 580);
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
    /*
     * The standard error is 5%. Retaking torn snapshots sees about 0.4 of the work, and mending
     * them up to 1.5, as workers that wake during the pause are held too.
     */
    ck_assert_msg(seen > 0.65 * truth && seen < 2.5 * truth, "saw %f at work, of %f", seen, truth);
}

TEST_EACH(blocked_calls_keep_their_results_and_have_whole_stacks, 3)
{
    static const char *const builds[] = {"blocked", "blocked-O0", "blocked-i386"};
    SKIP_UNLESS_BUILT(builds[_i]);
    g_autoptr(Program) target = target_start("%s", builds[_i]);
    AWAIT(count_threads_in(target->pid, "S") == 6);
    g_autoptr(Json) document = sample(target, "-n 50 -r 500");
    unsigned exact = 0; /* on a busy machine the woken thread may be too slow to stop at first */
    FOR_EACH (snapshot, document, "snapshots") {
        assert_whole_stack(thread_named(snapshot, "epoll"), "wait < wait_in_epoll < run_wait");
        assert_whole_stack(thread_named(snapshot, "signal"),
                           "sigtimedwait < wait_for_signal < run_wait");
        assert_whole_stack(thread_named(snapshot, "write"), "write < write_to_pipe < run_wait");

        const Json *guessed = thread_named(snapshot, "epoll-array");
        assert_whole_stack(guessed, "wait < epoll_under_array < run_wait");
        ck_assert_str_eq(text_at(frame_with(guessed, "run_wait"), "unwound_by"),
                         _i == 2 || arch_native() == &arch_aarch64 ? "cfi" : "scan");
        const Json *woken = thread_named(snapshot, "poll-array");
        assert_whole_stack(woken, "poll < poll_under_array < run_wait");
        exact += g_str_equal(text_at(frame_with(woken, "run_wait"), "unwound_by"), "cfi");
        ck_assert(g_pattern_match_simple("*poll", text_at(woken, "syscall")));
    }
    ck_assert_uint_gt(exact, 0);
    ck_assert_int_le(
        status_number(find_thread(target->pid, "poll-array"), "voluntary_ctxt_switches"), 15);
    ck_assert_str_eq(program_output(target),
                     "epoll=1 signal=10 write=1048576 epoll-array=1 poll-array=1 \n");
}

TEST(nothing_stays_attached_between_snapshots)
{
    g_autoptr(Program) target = target_start("chain-gcc-O2");
    pid_t spinner = find_thread(target->pid, "spinner");
    g_autoptr(Program) stackshot = program_start("stackshot -p %d -r 200", target->pid);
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
    ck_assert_int_eq(json_array_size(json_at(document, "snapshots.0.threads")), 2);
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
    ck_assert_int_eq(json_array_size(json_at(alone, "snapshots.0.threads")), 1);
    g_autoptr(Json) family = sample(parent, "-n 2 -r 100 --children -a");
    ck_assert_int_eq(json_array_size(json_at(family, "snapshots.0.threads")), 11);
    ck_assert_int_gt(cost_of(family, "pass_token", "total"), 0);
}

TEST(shares_hold_when_stackshot_shares_the_targets_processor)
{
    g_autofree char *pinned = g_strdup_printf("taskset -c %d", sched_getcpu());
    g_autoptr(Program) target = target_start("%s pool 1 1000 1000", pinned);
    g_autoptr(Program) run =
        program_run("%s stackshot -p %d -n 300 -r 200 --show 0 -f json", pinned, target->pid);
    SKIP_UNLESS(geteuid() == 0 || !strstr(program_output(run), "had to queue"),
                "needs root or Linux 6.12");
    g_autoptr(Json) document = json_parse(run->out);
    ck_assert_int_gt(cost_of(document, "work", "total"), 60);
    ck_assert_int_lt(cost_of(document, "work", "total"), 240);
}
