/* The findings "Blocked", "Sleep" and "Stopped". */
#include "unit/finding_checks.h"

#define WORK "work a.c:1 < main main.c:4"
#define SAVE "fwrite in libc.so.6 < save db.c:9 < main main.c:5"
#define RETRY "usleep in libc.so.6 < retry net.c:30 < main main.c:6"
#define TO_DATA .wait = "file", .object = "/data", .flow = FLOW_OUT

/* The main thread works for so many snapshots. The test adds its other spans. */
static ProfileBuilder *working_for(unsigned snapshots)
{
    ProfileBuilder *app = builder_new(ORIGIN_ATTACHED);
    add_thread(app, 100, "main");
    add_span(app, snapshots, WORK);
    return app;
}

TEST(blocked_time_is_charged_to_a_line_with_its_call_and_its_file)
{
    g_autoptr(ProfileBuilder) app = working_for(40);
    add_span(app, 60, SAVE, TO_DATA);
    assert_findings(app, "Blocked, Hot spot");
    assert_finding(app, 0, "blocked", .tids = "100", .site = "save db.c:9", .share = 0.6,
                   .snapshots = "40-99",
                   .text = "60% of the time (50-70%) goes to save, db.c:9, via fwrite: blocked in "
                           "write to /data.");
}

TEST_EACH(blocking_is_reported_from_a_tenth_of_the_time, 2)
{
    g_autoptr(ProfileBuilder) app = working_for(900 + _i);
    add_span(app, 100 - _i, SAVE, TO_DATA);
    assert_findings(app, _i ? "Hot spot" : "Hot spot, Blocked");
}

TEST(a_tenth_of_the_time_is_not_reported_if_chance_could_explain_it)
{
    g_autoptr(ProfileBuilder) app = working_for(27);
    add_span(app, 3, SAVE, TO_DATA);
    assert_findings(app, "Hot spot");
}

TEST(a_large_share_from_two_long_snapshots_is_not_reported)
{
    g_autoptr(ProfileBuilder) app = working_for(20);
    add_span(app, 2, SAVE, TO_DATA, .weight = 10 * SNAPSHOT_NS);
    assert_findings(app, "Hot spot");
}

TEST(each_line_that_blocks_is_a_finding_of_its_own)
{
    g_autoptr(ProfileBuilder) app = working_for(0);
    add_span(app, 30, SAVE, TO_DATA);
    add_span(app, 70, "save db.c:12 < main main.c:5", TO_DATA);
    assert_findings(app, "Blocked, Blocked");
    assert_finding(app, 0, "blocked", .site = "save db.c:12", .share = 0.7);
    assert_finding(app, 1, "blocked", .site = "save db.c:9", .share = 0.3);
}

TEST(one_of_several_files_is_given_as_an_example)
{
    g_autoptr(ProfileBuilder) app = working_for(0);
    add_span(app, 30, SAVE, .wait = "file", .object = "/index", .flow = FLOW_OUT);
    add_span(app, 70, SAVE, TO_DATA, .wakes = true);
    assert_findings(app, "Blocked");
    assert_finding(app, 0, "blocked", .says = {"for example, blocked in write to /data"});
}

TEST(via_is_left_out_unless_one_callee_has_most_of_the_time)
{
    g_autoptr(ProfileBuilder) app = working_for(0);
    add_span(app, 50, SAVE, TO_DATA);
    add_span(app, 50, "fflush in libc.so.6 < save db.c:9 < main main.c:5", TO_DATA);
    assert_finding(app, 0, "blocked", .site = "save db.c:9", .share = 1, .omits = "via");
}

TEST_EACH(a_wait_for_input_ranks_below_a_smaller_hot_spot_unless_it_is_for_a_disk, 2)
{
    g_autoptr(ProfileBuilder) app = working_for(40);
    add_span(app, 60, "load db.c:20", .wait = "file", .flow = FLOW_IN,
             .state = _i ? THREAD_DISK : THREAD_SLEEPING);
    assert_findings(app, _i ? "Blocked, Hot spot" : "Hot spot, Blocked");
}

TEST_EACH(one_thread_among_many_is_reported_if_its_wait_is_uninterruptible, 2)
{
    g_autoptr(ProfileBuilder) app = working_for(0);
    add_span(app, 20, SAVE, TO_DATA, .state = _i ? THREAD_DISK : THREAD_SLEEPING);
    for (pid_t tid = 101; tid < 120; tid++) {
        add_thread(app, tid, "worker");
        add_span(app, 20, WORK);
    }
    assert_findings(app, _i ? "Hot spot, Blocked" : "Hot spot");
}

TEST(a_wait_in_the_kernel_is_reported_even_with_no_stack)
{
    g_autoptr(ProfileBuilder) app = working_for(0);
    add_span(app, 20, NULL, .wait = "kernel", .state = THREAD_DISK,
             .kernel_function = "rpc_wait_bit_killable");
    assert_findings(app, "Blocked");
    assert_finding(app, 0, "blocked", .site = "none",
                   .says = {"stack could not be read",
                            "blocked uninterruptibly (kernel: rpc_wait_bit_killable)"});
}

TEST(a_sleep_in_a_thread_that_also_works_is_reported)
{
    g_autoptr(ProfileBuilder) app = working_for(30);
    add_span(app, 70, RETRY, .wait = "sleep", .detail = "for 5 ms");
    assert_findings(app, "Sleep, Hot spot");
    assert_finding(app, 0, "blocked", .site = "retry net.c:30", .share = 0.7,
                   .says = {"retry, net.c:30, via usleep: asleep in nanosleep for 5 ms."});
}

TEST(the_sleep_of_a_timer_thread_is_not_reported)
{
    g_autoptr(ProfileBuilder) app = working_for(100);
    add_thread(app, 101, "timer");
    add_span(app, 98, "tick timer.c:4", .wait = "sleep");
    add_span(app, 2, "tick timer.c:5");
    assert_findings(app, "Hot spot");
}

TEST(a_sleep_is_reported_if_the_program_does_nothing_else)
{
    g_autoptr(ProfileBuilder) app = working_for(0);
    add_span(app, 100, "main main.c:9", .wait = "join", .holder = 101);
    add_thread(app, 101, "worker");
    add_span(app, 99, RETRY, .wait = "sleep");
    add_span(app, 1, WORK);
    assert_findings(app, "Sleep");
    assert_finding(app, 0, "blocked", .tids = "101", .share = 0.99);
}

TEST(a_brief_wait_for_a_cpu_does_not_hide_a_programs_only_sleep)
{
    g_autoptr(ProfileBuilder) app = working_for(4);
    add_span(app, 3, WORK, .is_queued = true);
    add_span(app, 93, RETRY, .wait = "sleep");
    assert_finding(app, 0, "blocked", .site = "retry net.c:30", .share = 0.93);
}

TEST(timers_are_not_reported_beside_a_thread_that_waits_for_a_cpu)
{
    g_autoptr(ProfileBuilder) app = working_for(2);
    add_span(app, 98, WORK, .is_queued = true);
    for (pid_t tid = 101; tid <= 112; tid++) {
        add_thread(app, tid, "timer");
        add_span(app, 99, "tick timer.c:4", .wait = "sleep");
        add_span(app, 1, "tick timer.c:5");
    }
    assert_findings(app, "Cannot tell");
}

TEST(a_stopped_process_is_one_finding_wherever_its_threads_are)
{
    g_autoptr(ProfileBuilder) app = working_for(0);
    add_span(app, 10, WORK, .state = THREAD_STOPPED);
    add_thread(app, 101, "saver");
    add_span(app, 10, SAVE, .state = THREAD_STOPPED);
    assert_findings(app, "Hang");
    assert_finding(
        app, 0, "hang", .tids = "100 101", .share = 1,
        .says = {"process 100 is stopped by a signal or a debugger", "`kill -CONT 100`"});
}

TEST(a_frozen_process_is_told_from_a_stopped_one)
{
    g_autoptr(ProfileBuilder) app = working_for(0);
    add_span(app, 10, WORK, .wait = "frozen");
    add_thread(app, 101, "saver");
    add_span(app, 10, SAVE, .wait = "frozen");
    assert_findings(app, "Hang");
    assert_finding(app, 0, "hang", .tids = "100 101", .omits = "kill",
                   .says = {"process 100 is frozen by its cgroup", "Thaw"});
}

TEST(a_stop_that_is_over_is_no_hang)
{
    g_autoptr(ProfileBuilder) app = working_for(0);
    add_span(app, 90, WORK, .state = THREAD_STOPPED);
    add_span(app, 10, WORK);
    assert_finding(app, 0, "blocked", .share = 0.9, .says = {"stopped by a signal"});
    assert_no_finding(app, "Hang");
}

TEST(one_long_sleep_is_given_its_length_and_no_share)
{
    g_autoptr(ProfileBuilder) app = working_for(0);
    add_span(app, 10, "retry db.c:4", .wait = "sleep", .detail = "for 60 s", .asleep = 41);
    assert_finding(
        app, 0, "blocked",
        .text = "100 main, in retry, db.c:4, has slept for 41.0 s. It asked to sleep for 60 s.");
}

TEST(a_worker_that_sleeps_under_a_lock_is_not_taken_for_a_timer)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    for (pid_t turn = 0; turn < 2; turn++) {
        add_thread(app, 101 + turn, "worker");
        for (pid_t now = 0; now < 20; now++)
            if (now % 2 == turn)
                add_span(app, 5, "flush log.c:9", .wait = "sleep");
            else
                add_span(app, 5, "flush log.c:8", .wait = "mutex", .object = "log_lock",
                         .holder = 102 - turn);
    }
    assert_findings(app, "Contention, Sleep");
    assert_finding(app, 1, "blocked", .tids = "101 102", .share = 0.5);
}

TEST(a_brief_stop_is_not_reported)
{
    g_autoptr(ProfileBuilder) app = working_for(95);
    add_span(app, 5, WORK, .state = THREAD_STOPPED);
    assert_findings(app, "Hot spot");
}
