/* Which threads a report counts as active, and which it sets aside as idle. */
#include "support/profile_builder.h"
#include "support/suites.h"

static const char *tids_of(const GPtrArray *threads)
{
    GString *text = g_string_new(NULL);
    for (unsigned i = 0; i < threads->len; i++)
        append_item(text, " ", "%d", ((const Thread *)threads->pdata[i])->tid);
    return keep_text(text);
}

/* Thread 100 runs for 10 snapshots. The test adds the spans of thread 101. */
static ProfileBuilder *beside_a_running_thread(void)
{
    ProfileBuilder *app = builder_new(ORIGIN_ATTACHED);
    add_thread(app, 100, "main");
    add_span(app, 10, "work a.c:1");
    add_thread(app, 101, "other");
    return app;
}

static const char *const waits_for_work[] = {"condition", "semaphore", "poll",  "accept",
                                             "event",     "sleep",     "signal"};

TEST_EACH(a_thread_that_only_waits_for_work_is_idle_and_not_counted, G_N_ELEMENTS(waits_for_work))
{
    g_autoptr(ProfileBuilder) app = beside_a_running_thread();
    add_span(app, 10, "next_job pool.c:9", .wait = waits_for_work[_i]);
    const Report *report = build_report(app);
    ck_assert_str_eq(tids_of(report->active), "100");
    ck_assert_str_eq(tids_of(report->idle), "101");
    ck_assert_uint_eq(report_amount(report).samples, 10);
    ck_assert(!report->all_idle);
}

static const char *const hold_ups[] = {"mutex",     "rwlock",  "stdio",   "malloc",
                                       "file_lock", "monitor", "barrier", "file",
                                       "pipe",      "socket",  "kernel",  "frozen"};

TEST_EACH(a_thread_that_is_held_up_is_active, G_N_ELEMENTS(hold_ups))
{
    g_autoptr(ProfileBuilder) app = beside_a_running_thread();
    add_span(app, 10, "step b.c:9", .wait = hold_ups[_i]);
    ck_assert_str_eq(tids_of(build_report(app)->active), "100 101");
}

TEST(one_running_sample_makes_a_thread_active)
{
    g_autoptr(ProfileBuilder) app = beside_a_running_thread();
    add_span(app, 9, "next_job pool.c:9", .wait = "condition");
    add_span(app, 1, "next_job pool.c:9");
    ck_assert_str_eq(tids_of(build_report(app)->active), "100 101");
}

TEST(a_thread_that_waits_in_two_places_is_active)
{
    g_autoptr(ProfileBuilder) app = beside_a_running_thread();
    add_span(app, 5, "next_job pool.c:9", .wait = "condition");
    add_span(app, 5, "await_reply rpc.c:30", .wait = "condition");
    ck_assert_str_eq(tids_of(build_report(app)->active), "100 101");
}

TEST(a_sleeping_thread_is_active_if_another_waits_for_its_lock)
{
    g_autoptr(ProfileBuilder) app = beside_a_running_thread();
    add_span(app, 10, "flush log.c:41", .wait = "sleep");
    add_thread(app, 102, "waiter");
    add_span(app, 10, "log_line log.c:9", .wait = "mutex", .holder = 101);
    ck_assert_str_eq(tids_of(build_report(app)->active), "100 101 102");
}

TEST(being_joined_does_not_make_a_thread_active)
{
    g_autoptr(ProfileBuilder) app = beside_a_running_thread();
    add_span(app, 10, "serve net.c:41", .wait = "accept");
    add_thread(app, 102, "joiner");
    add_span(app, 10, "shut_down net.c:90", .wait = "join", .holder = 101);
    ck_assert_str_eq(tids_of(build_report(app)->idle), "101 102");
}

TEST(being_stopped_by_the_garbage_collector_does_not_make_a_thread_active)
{
    g_autoptr(ProfileBuilder) app = beside_a_running_thread();
    add_span(app, 2, "suspend < next_job pool.c:9", .wait = "collector");
    add_span(app, 8, "next_job pool.c:9", .wait = "condition");
    ck_assert_str_eq(tids_of(build_report(app)->idle), "101");
}

TEST_EACH(a_signal_handler_counts_as_activity_except_during_a_collection, 2)
{
    bool collects = _i;
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    add_thread(app, 100, "main");
    add_span(app, 2, "work a.c:1", .collection = collects ? COLLECTION_SOME : COLLECTION_NONE);
    add_span(app, 8, "work a.c:1");
    add_thread(app, 101, "other");
    add_span(app, 2, "suspend < " SIGNAL_FRAME_NAME " < next_job pool.c:9", .wait = "signal");
    add_span(app, 8, "next_job pool.c:9", .wait = "condition");
    ck_assert_str_eq(tids_of(build_report(app)->idle), collects ? "101" : "");
}

TEST(a_kernel_worker_is_idle)
{
    g_autoptr(ProfileBuilder) app = beside_a_running_thread();
    add_span(app, 10, NULL, .state = THREAD_SLEEPING, .stack_end = STACK_KERNEL_ONLY);
    ck_assert_str_eq(tids_of(build_report(app)->idle), "101");
}

TEST(all_threads_counts_an_idle_thread_but_does_not_make_it_busy)
{
    g_autoptr(ProfileBuilder) app = beside_a_running_thread();
    app->options.all_threads = true;
    add_span(app, 10, "next_job pool.c:9", .wait = "condition");
    const Report *report = build_report(app);
    ck_assert_str_eq(tids_of(report->active), "100 101");
    ck_assert_str_eq(tids_of(report->busy), "100");
    ck_assert_uint_eq(report_amount(report).samples, 20);
}

TEST(if_every_thread_is_idle_all_are_counted)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    add_thread(app, 100, "main");
    add_span(app, 10, "serve net.c:41", .wait = "accept");
    ck_assert(build_report(app)->all_idle);
    ck_assert_str_eq(tids_of(build_report(app)->active), "100");
}

TEST(threads_are_listed_by_process_and_then_by_id)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    add_process(app, 200, "child");
    add_thread(app, 200, "child");
    add_span(app, 1, "work a.c:1");
    add_process(app, 100, "app");
    add_thread(app, 300, "late");
    add_span(app, 1, "work a.c:1");
    add_thread(app, 100, "main");
    add_span(app, 1, "work a.c:1");
    ck_assert_str_eq(tids_of(build_report(app)->active), "100 300 200");
    ck_assert_uint_eq(build_report(app)->process_count, 2);
}

TEST(the_thread_that_got_a_fatal_signal_is_active_and_first)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_CORE);
    app->profile->fatal_signal = "SIGQUIT";
    app->profile->fatal_tid = 101;
    add_thread(app, 100, "main");
    add_span(app, 1, "work a.c:1");
    add_thread(app, 101, "other");
    add_span(app, 1, "next_job pool.c:9", .wait = "condition");
    ck_assert_str_eq(tids_of(build_report(app)->active), "101 100");
}

/* Thread 100 runs for 1000 snapshots. */
static ProfileBuilder *long_running(void)
{
    ProfileBuilder *app = builder_new(ORIGIN_ATTACHED);
    add_thread(app, 100, "main");
    add_span(app, 1000, "work a.c:1");
    return app;
}

static void add_purger(ProfileBuilder *app, pid_t tid, unsigned running)
{
    add_thread(app, tid, "purger");
    add_span(app, running, "purge bg.c:30 < loop bg.c:12");
    add_span(app, 200, "pthread_cond_wait in libc.so.6 < loop bg.c:9", .wait = "condition");
    add_span(app, 800 - running, "pthread_cond_timedwait in libc.so.6 < loop bg.c:10",
             .wait = "condition");
}

TEST_EACH(a_thread_that_does_next_to_none_of_the_work_is_idle, 2)
{
    g_autoptr(ProfileBuilder) app = long_running();
    add_purger(app, 101, _i ? 25 : 15);
    const Report *report = build_report(app);
    ck_assert_str_eq(tids_of(report->idle), _i ? "" : "101");
    ck_assert(_i || sample_awaits_work(report_idle_sample(report, report->idle->pdata[0])));
}

TEST(many_threads_that_seldom_work_are_not_all_set_aside)
{
    g_autoptr(ProfileBuilder) app = long_running();
    for (pid_t tid = 101; tid <= 120; tid++)
        add_purger(app, tid, 10);
    ck_assert_uint_le(build_report(app)->idle->len, 2);
}

TEST(the_only_thread_that_works_is_active_however_seldom_it_does)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    add_purger(app, 100, 2);
    add_thread(app, 101, "timer");
    add_span(app, 500, "tick t.c:1", .wait = "sleep");
    add_span(app, 500, "tick t.c:2", .wait = "sleep");
    ck_assert_str_eq(tids_of(build_report(app)->active), "100");
}

TEST(a_thread_that_seldom_works_is_active_if_another_waits_for_its_lock)
{
    g_autoptr(ProfileBuilder) app = long_running();
    add_purger(app, 101, 1);
    add_thread(app, 102, "waiter");
    add_span(app, 1000, "log_line log.c:9", .wait = "mutex", .holder = 101);
    ck_assert_str_eq(tids_of(build_report(app)->active), "100 101 102");
}
