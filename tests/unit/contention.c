/* The findings "Contention" and "Idle pool". */
#include "unit/finding_checks.h"

#define LOG_LINE "pthread_mutex_lock in libc.so.6 < log_line log.c:18"
#define COMPRESS "compress log.c:41"
#define FOR_LOG_LOCK .wait = "mutex", .object = "log_lock"

/* Threads 102 and 103 wait for 101 in all of 100 snapshots. The test adds the spans of 101. */
static ProfileBuilder *two_waiters(void)
{
    ProfileBuilder *app = builder_new(ORIGIN_ATTACHED);
    for (pid_t tid = 102; tid <= 103; tid++) {
        add_thread(app, tid, "waiter");
        add_span(app, 100, LOG_LINE, FOR_LOG_LOCK, .holder = 101);
    }
    add_thread(app, 101, "holder");
    return app;
}

/* Thread 101 runs for 100 snapshots. The test adds the spans of 102. */
static ProfileBuilder *running_holder(void)
{
    ProfileBuilder *app = builder_new(ORIGIN_ATTACHED);
    add_thread(app, 101, "holder");
    add_span(app, 100, COMPRESS);
    add_thread(app, 102, "waiter");
    return app;
}

TEST(contention_names_the_lock_the_loss_and_what_the_holder_did)
{
    g_autoptr(ProfileBuilder) app = two_waiters();
    add_span(app, 100, COMPRESS);
    assert_findings(app, "Contention, Hot spot");
    assert_finding(app, 0, "contention", .tids = "102 103", .site = "log_line log.c:18",
                   .share = 2.0 / 3,
                   .text = "2 threads wait for mutex log_lock, in log_line, log.c:18, for 67% of "
                           "the time (56-76%), or 2.0 s in all. Its holder was running in "
                           "compress, log.c:41, in 100 of 100 snapshots.");
}

TEST(a_holder_that_sleeps_is_told_to_do_so_outside_the_lock)
{
    g_autoptr(ProfileBuilder) app = two_waiters();
    add_span(app, 90, "usleep in libc.so.6 < flush log.c:50", .wait = "sleep");
    add_span(app, 10, COMPRESS);
    assert_finding(app, 0, "contention",
                   .says = {"Its holder was asleep in flush, log.c:50, via usleep, in 90 of 100 "
                            "snapshots: do that outside the lock."},
                   .omits = "never ended");
}

TEST(a_holder_on_several_lines_of_a_function_is_said_to_be_nearby)
{
    g_autoptr(ProfileBuilder) app = two_waiters();
    add_span(app, 30, "compress log.c:44");
    add_span(app, 50, COMPRESS);
    add_span(app, 20, "rotate log.c:70");
    assert_finding(app, 0, "contention",
                   .says = {"running in compress, log.c:41, or nearby, in 80 of 100 snapshots"});
}

TEST(the_holder_is_followed_as_the_lock_changes_hands)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    add_thread(app, 101, "first");
    add_span(app, 50, COMPRESS);
    add_span(app, 50, LOG_LINE, FOR_LOG_LOCK, .holder = 102);
    add_thread(app, 102, "second");
    add_span(app, 50, LOG_LINE, FOR_LOG_LOCK, .holder = 101);
    add_span(app, 50, COMPRESS);
    assert_findings(app, "Contention, Hot spot");
    assert_finding(app, 0, "contention", .tids = "101 102", .share = 0.5,
                   .says = {"running in compress, log.c:41, in 100 of 100 snapshots"});
}

TEST(only_what_the_holder_did_during_the_wait_is_described)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    add_thread(app, 101, "holder");
    add_span(app, 70, "render page.c:7");
    add_span(app, 30, COMPRESS);
    add_thread(app, 102, "waiter", .start = 70);
    add_span(app, 30, LOG_LINE, FOR_LOG_LOCK, .holder = 101);
    assert_finding(app, 0, "contention", .snapshots = "70-99",
                   .says = {"running in compress, log.c:41, in 30 of 30 snapshots"});
}

TEST_EACH(contention_is_reported_from_a_tenth_of_the_time, 2)
{
    unsigned waiting = 20 - _i;
    g_autoptr(ProfileBuilder) app = running_holder();
    add_span(app, waiting, LOG_LINE, FOR_LOG_LOCK, .holder = 101);
    add_span(app, 100 - waiting, COMPRESS);
    assert_findings(app, waiting == 20 ? "Hot spot, Contention" : "Hot spot");
}

TEST_EACH(a_small_share_is_reported_if_one_thread_waits_in_half_of_the_snapshots, 2)
{
    unsigned waiting = 50 - _i;
    g_autoptr(ProfileBuilder) app = running_holder();
    add_span(app, waiting, LOG_LINE, FOR_LOG_LOCK, .holder = 101);
    for (pid_t tid = 103; tid < 120; tid++) {
        add_thread(app, tid, "worker");
        add_span(app, 100, COMPRESS);
    }
    assert_findings(app, waiting == 50 ? "Hot spot, Contention" : "Hot spot");
}

TEST(a_wait_that_the_pause_may_have_caused_is_not_contention)
{
    g_autoptr(ProfileBuilder) app = running_holder();
    add_span(app, 100, LOG_LINE, FOR_LOG_LOCK, .holder = 101, .caused_by_pause = true);
    assert_findings(app, "Hot spot");
}

TEST(two_locks_of_one_name_are_two_findings)
{
    g_autoptr(ProfileBuilder) app = running_holder();
    add_span(app, 40, "get a.c:3", .wait = "mutex", .object = "lock#1", .holder = 101);
    add_span(app, 60, "put b.c:8", .wait = "mutex", .object = "lock#2", .holder = 101);
    assert_findings(app, "Contention, Contention, Hot spot");
    assert_finding(app, 0, "contention", .site = "put b.c:8", .share = 0.3);
    assert_finding(app, 1, "contention", .site = "get a.c:3", .share = 0.2);
}

TEST(one_lock_that_is_taken_on_several_lines_is_one_finding)
{
    g_autoptr(ProfileBuilder) app = running_holder();
    add_span(app, 40, "get a.c:3", FOR_LOG_LOCK, .holder = 101);
    add_span(app, 60, "put b.c:8", FOR_LOG_LOCK, .holder = 101);
    assert_findings(app, "Contention, Hot spot");
    assert_finding(app, 0, "contention", .share = 0.5, .says = {"log_lock, most in put, b.c:8"});
}

TEST(one_line_that_waits_a_little_for_many_locks_is_one_finding)
{
    g_autoptr(ProfileBuilder) app = running_holder();
    for (int i = 0; i < 20; i++) {
        g_autofree char *bucket = g_strdup_printf("bucket%d", i);
        add_span(app, 5, "insert map.c:9", .wait = "mutex", .object = bucket, .holder = 101);
    }
    assert_findings(app, "Contention, Hot spot");
    assert_finding(app, 0, "contention", .share = 0.5,
                   .says = {"1 thread waits for 20 locks, such as mutex bucket0, in insert"});
}

static const struct {
    SpanSpec wait;
    const char *advice;
} unseen_holders[] = {
    {{.wait = "file_lock", .object = "/run/db.lock", .holders = {{900, 0, "backup"}}},
     "It is held by 900 backup: see `stackshot -p 900`."},
    {{.wait = "malloc"}, "raise MALLOC_ARENA_MAX"},
    {{.wait = "rwlock", .object = "table", .detail = "held by readers"}, "a lock held by readers"},
    {{.wait = "lock", .object = "table"}, "Its owner is unknown"},
};

TEST_EACH(a_holder_that_was_not_sampled_gets_advice_instead, G_N_ELEMENTS(unseen_holders))
{
    g_autoptr(ProfileBuilder) app = running_holder();
    SpanSpec wait = unseen_holders[_i].wait;
    wait.stack = "update db.c:9";
    wait.wakes = true;
    add_span_spec(app, 100, wait);
    assert_findings(app, "Contention, Hot spot");
    assert_finding(app, 0, "contention", .says = {unseen_holders[_i].advice}, .omits = "compress");
}

TEST_EACH(a_wait_is_said_never_to_end_only_if_no_thread_ran, 2)
{
    const char *stalled = "The wait never ended, and no thread of the process ran";
    g_autoptr(ProfileBuilder) app = two_waiters();
    add_span(app, 100, "ship log.c:60", .wait = "sleep", .wakes = _i);
    if (_i)
        assert_finding(app, 0, "contention", .omits = stalled);
    else
        assert_finding(app, 0, "contention", .says = {stalled});
}

TEST(waiters_behind_a_holder_in_accept_are_an_idle_pool)
{
    g_autoptr(ProfileBuilder) app = two_waiters();
    add_span(app, 100, "serve net.c:7", .wait = "accept");
    assert_findings(app, "Idle pool");
    assert_finding(app, 0, "idle", .tids = "102 103", .says = {"a pool that takes turns"});
}

TEST(an_idle_pool_comes_after_a_smaller_hot_spot)
{
    g_autoptr(ProfileBuilder) app = two_waiters();
    add_span(app, 100, "serve net.c:7", .wait = "accept");
    add_thread(app, 104, "worker");
    add_span(app, 100, COMPRESS);
    assert_findings(app, "Hot spot, Idle pool");
}

/* The waiters take the lock at log.c:18. */
static const struct {
    const char *stack, *title;
} leaders[] = {
    {"log_line log.c:20", "Idle pool"},
    {"log_line log.c:21", "Contention"},
    {"log_line log.c:17", "Contention"},
    {"await_reply log.c:19", "Contention"},
};

TEST_EACH(a_holder_in_epoll_leads_a_pool_only_just_after_the_locking, G_N_ELEMENTS(leaders))
{
    g_autoptr(ProfileBuilder) app = two_waiters();
    add_span(app, 100, leaders[_i].stack, .wait = "poll", .wakes = true);
    assert_findings(app, leaders[_i].title);
}

TEST_EACH(without_an_owner_only_an_accept_just_after_the_locking_leads_a_pool, 2)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    add_thread(app, 101, "leader");
    add_span(app, 100, _i ? "listen net.c:10" : "serve pool.c:10", .wait = "accept");
    add_thread(app, 102, "follower");
    add_span(app, 100, "serve pool.c:9", .wait = "mutex", .object = "turn");
    assert_findings(app, _i ? "Hang" : "Idle pool");
}

TEST(a_pool_is_recognized_even_if_its_lock_has_no_known_owner)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    add_thread(app, 101, "leader");
    add_span(app, 100, "next_job pool.rs:9", .wait = "futex");
    add_thread(app, 102, "follower");
    add_span(app, 100, "next_job pool.rs:9", .wait = "lock", .object = "queue");
    assert_findings(app, "Idle pool");
}
