/* The finding "Deadlock". Most near misses differ from a true deadlock in one member. */
#include "unit/finding_checks.h"

#define DEPOSIT "pthread_mutex_lock in libc.so.6 < deposit bank.c:12"
#define REFUND "pthread_mutex_lock in libc.so.6 < refund bank.c:31"
#define OWNER_GONE "whose owner, thread 7, has exited"

/* Adds a thread that waits for a mutex in all of 10 snapshots. */
static void add_waiter(ProfileBuilder *app, pid_t tid, const char *mutex, pid_t holder)
{
    add_thread(app, tid, "teller");
    add_span(app, 10, DEPOSIT, .wait = "mutex", .object = mutex, .holder = holder);
}

/* 101 waits for mutex b, which 102 holds. The test adds the spans of 102. */
static ProfileBuilder *half_a_cycle(void)
{
    ProfileBuilder *app = builder_new(ORIGIN_ATTACHED);
    add_waiter(app, 101, "b", 102);
    add_thread(app, 102, "clerk");
    return app;
}

static ProfileBuilder *cycle_of_two(void)
{
    ProfileBuilder *app = half_a_cycle();
    add_span(app, 10, REFUND, .wait = "mutex", .object = "a", .holder = 101);
    return app;
}

TEST(two_threads_that_wait_for_each_others_locks_are_a_deadlock)
{
    g_autoptr(ProfileBuilder) app = cycle_of_two();
    assert_findings(app, "Deadlock");
    assert_finding(app, 0, "deadlock", .tids = "101 102", .behind = "", .share = 1,
                   .site = "deposit bank.c:12", .snapshots = "0-9",
                   .says = {"101 teller, in deposit, bank.c:12, waits for mutex b, held by 102",
                            "102 clerk, in refund, bank.c:31, waits for mutex a, held by 101",
                            "take the locks in one order"});
}

TEST(a_wait_for_a_thread_that_is_running_is_no_deadlock)
{
    g_autoptr(ProfileBuilder) app = half_a_cycle();
    add_span(app, 10, "audit bank.c:50");
    assert_findings(app, "Contention, Hot spot");
}

static const char *const lock_kinds[] = {"rwlock", "stdio", "malloc", "lock", "monitor"};

TEST_EACH(a_cycle_may_go_through_other_kinds_of_lock, G_N_ELEMENTS(lock_kinds))
{
    g_autoptr(ProfileBuilder) app = half_a_cycle();
    add_span(app, 10, REFUND, .wait = lock_kinds[_i], .object = "a", .holder = 101);
    assert_findings(app, "Deadlock");
}

TEST(a_cycle_with_a_timeout_is_no_deadlock)
{
    g_autoptr(ProfileBuilder) app = half_a_cycle();
    add_span(app, 10, REFUND, .wait = "mutex", .object = "a", .holder = 101, .timed = true);
    assert_no_finding(app, "Deadlock");
}

TEST(a_cycle_through_a_file_lock_is_no_deadlock_since_a_signal_may_end_it)
{
    g_autoptr(ProfileBuilder) app = half_a_cycle();
    add_span(app, 10, REFUND, .wait = "file_lock", .object = "a", .holder = 101);
    assert_no_finding(app, "Deadlock");
}

TEST(an_unknown_owner_does_not_close_a_cycle)
{
    g_autoptr(ProfileBuilder) app = half_a_cycle();
    add_span(app, 10, REFUND, .wait = "mutex", .object = "a");
    assert_no_finding(app, "Deadlock");
}

TEST(a_cycle_that_ended_is_no_deadlock)
{
    g_autoptr(ProfileBuilder) app = half_a_cycle();
    add_span(app, 9, REFUND, .wait = "mutex", .object = "a", .holder = 101);
    add_span(app, 1, "audit bank.c:50");
    assert_no_finding(app, "Deadlock");
}

TEST(a_cycle_is_no_deadlock_if_a_member_exited_before_its_process)
{
    g_autoptr(ProfileBuilder) app = half_a_cycle();
    add_span(app, 9, REFUND, .wait = "mutex", .object = "a", .holder = 101);
    assert_no_finding(app, "Deadlock");
}

TEST(a_cycle_that_only_torn_snapshots_show_is_no_deadlock)
{
    g_autoptr(ProfileBuilder) app = half_a_cycle();
    add_span(app, 7, "audit bank.c:50");
    add_span(app, 3, REFUND, .wait = "mutex", .object = "a", .holder = 101, .torn = true);
    assert_no_finding(app, "Deadlock");
}

TEST(one_snapshot_that_is_not_torn_proves_a_cycle)
{
    g_autoptr(ProfileBuilder) app = half_a_cycle();
    add_span(app, 9, REFUND, .wait = "mutex", .object = "a", .holder = 101, .torn = true);
    add_span(app, 1, REFUND, .wait = "mutex", .object = "a", .holder = 101);
    assert_findings(app, "Deadlock");
}

TEST(a_deadlock_in_a_single_snapshot_needs_no_more_samples_and_states_no_share)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    add_thread(app, 101, "teller");
    add_span(app, 1, DEPOSIT, .wait = "mutex", .object = "b", .holder = 102);
    add_thread(app, 102, "clerk");
    add_span(app, 1, REFUND, .wait = "mutex", .object = "a", .holder = 101);
    assert_findings(app, "Deadlock");
    assert_finding(app, 0, "deadlock", .tids = "101 102", .omits = "%");
}

TEST(a_deadlock_that_begins_late_comes_before_a_larger_cost)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    add_thread(app, 101, "teller");
    add_span(app, 97, "audit bank.c:50");
    add_span(app, 3, DEPOSIT, .wait = "mutex", .object = "b", .holder = 102);
    add_thread(app, 102, "clerk");
    add_span(app, 99, "audit bank.c:50");
    add_span(app, 1, REFUND, .wait = "mutex", .object = "a", .holder = 101);
    assert_findings(app, "Deadlock, Hot spot");
    assert_finding(app, 0, "deadlock", .share = 0.02, .snapshots = "97-99");
}

TEST(threads_stuck_behind_a_cycle_are_named_apart_from_its_members)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    add_thread(app, 100, "main");
    add_span(app, 10, "main main.c:9", .wait = "join", .holder = 103);
    add_waiter(app, 101, "b", 102);
    add_waiter(app, 102, "a", 101);
    add_waiter(app, 103, "a", 101);
    add_waiter(app, 104, "b", 102);
    assert_findings(app, "Deadlock");
    assert_finding(app, 0, "deadlock", .tids = "101 102", .behind = "100 103 104",
                   .site = "deposit bank.c:12",
                   .says = {"Stuck behind it: 3 threads (100 main, 103 teller, 104 teller)."});
}

TEST(a_long_cycle_has_all_its_members_but_names_only_six)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    for (int i = 0; i < 8; i++) {
        g_autofree char *mutex = g_strdup_printf("fork%d", i);
        add_waiter(app, 101 + i, mutex, 101 + (i + 1) % 8);
    }
    assert_findings(app, "Deadlock");
    assert_finding(app, 0, "deadlock", .tids = "101 102 103 104 105 106 107 108",
                   .says = {"mutex fork5, held by 107; and so on, round 8 threads"},
                   .omits = "fork6");
}

TEST(a_cycle_may_span_processes)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    add_thread(app, 100, "parent");
    add_span(app, 10, DEPOSIT, .wait = "mutex", .object = "b", .holders = {{200, 200, "child"}});
    add_process(app, 200, "child");
    add_thread(app, 200, "child");
    add_span(app, 10, REFUND, .wait = "mutex", .object = "a", .holders = {{100, 100, "app"}});
    assert_findings(app, "Deadlock");
    assert_finding(app, 0, "deadlock", .tids = "100 200");
}

TEST(waits_from_two_merged_recordings_make_no_cycle)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    add_waiter(app, 101, "b", 102);
    add_thread(app, 102, "clerk", .part = 1, .start = 10);
    add_span(app, 10, REFUND, .wait = "mutex", .object = "a", .holder = 101);
    assert_no_finding(app, "Deadlock");
}

TEST(joining_a_thread_that_needs_the_joiners_lock_is_a_deadlock)
{
    g_autoptr(ProfileBuilder) app = half_a_cycle();
    add_span(app, 10, "shut_down bank.c:70", .wait = "join", .holder = 101);
    assert_findings(app, "Deadlock");
    assert_finding(app, 0, "deadlock", .tids = "101 102",
                   .says = {"102 clerk, in shut_down, bank.c:70, waits for 101 to end",
                            "release the lock before joining"});
}

TEST(threads_that_join_each_other_are_a_deadlock_with_no_advice_on_locks)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    add_thread(app, 101, "left");
    add_span(app, 10, "stop a.c:1", .wait = "join", .holder = 102);
    add_thread(app, 102, "right");
    add_span(app, 10, "stop a.c:1", .wait = "join", .holder = 101);
    assert_findings(app, "Deadlock");
    assert_finding(app, 0, "deadlock", .tids = "101 102", .omits = "lock");
}

TEST(a_thread_that_waits_for_its_own_lock_is_a_deadlock)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    add_waiter(app, 101, "a", 101);
    assert_findings(app, "Deadlock");
    assert_finding(app, 0, "deadlock", .tids = "101",
                   .says = {"waits for mutex a, which it has locked already"},
                   .omits = "in one order");
}

TEST(a_wait_for_its_own_lock_is_no_deadlock_if_the_thread_keeps_waking)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    add_thread(app, 101, "consumer");
    add_span(app, 10, DEPOSIT, .wait = "mutex", .object = "a", .holder = 101, .wakes = true);
    assert_findings(app, "Contention");
    assert_finding(app, 0, "contention", .says = {"only another thread's unlock"});
}

TEST(a_wait_for_its_own_lock_is_no_deadlock_if_it_got_out_of_one_before)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    add_thread(app, 101, "consumer");
    add_span(app, 4, DEPOSIT, .wait = "mutex", .object = "a", .holder = 101);
    add_span(app, 1, "audit bank.c:50");
    add_span(app, 5, DEPOSIT, .wait = "mutex", .object = "a", .holder = 101);
    assert_no_finding(app, "Deadlock");
}

TEST(all_the_waiters_for_an_abandoned_lock_are_one_deadlock)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    for (pid_t tid = 101; tid <= 103; tid++) {
        add_thread(app, tid, "teller");
        add_span(app, 10, DEPOSIT, .wait = "mutex", .object = "a", .unobtainable = true,
                 .detail = OWNER_GONE);
    }
    assert_findings(app, "Deadlock");
    assert_finding(app, 0, "deadlock", .tids = "101 102 103", .share = 1,
                   .says = {"waits for mutex a, " OWNER_GONE});
}

TEST(an_abandoned_lock_is_no_deadlock_if_its_waiter_keeps_waking)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    add_thread(app, 101, "teller");
    add_span(app, 10, DEPOSIT, .wait = "mutex", .object = "a", .unobtainable = true,
             .detail = OWNER_GONE, .wakes = true);
    assert_no_finding(app, "Deadlock");
}

TEST(separate_cycles_are_separate_findings)
{
    g_autoptr(ProfileBuilder) app = cycle_of_two();
    add_waiter(app, 103, "d", 104);
    add_waiter(app, 104, "e", 105);
    add_waiter(app, 105, "c", 103);
    assert_findings(app, "Deadlock, Deadlock");
    assert_finding(app, 0, "deadlock", .tids = "103 104 105", .share = 0.6);
    assert_finding(app, 1, "deadlock", .tids = "101 102", .share = 0.4);
}

TEST(of_many_deadlocks_three_are_described_and_the_rest_counted)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    for (pid_t tid = 101; tid <= 107; tid++) {
        g_autofree char *mutex = g_strdup_printf("m%d", tid);
        add_waiter(app, tid, mutex, tid);
    }
    assert_findings(app, "Deadlock, Deadlock, Deadlock");
    assert_finding(app, 2, "deadlock", .says = {"There are 4 more deadlocks."});
}
