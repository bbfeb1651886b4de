/* The finding "Stall", and the healthy threads that must not get it. */
#include <math.h>
#include <stdlib.h>

#include "analysis/stalls.h"
#include "unit/finding_checks.h"

#define LOOP " < loop net.c:7 < main main.c:3"
#define POLL "epoll_wait in libc.so.6" LOOP
#define KEYS "keys db.c:9 < on_read net.c:40" LOOP
#define GET "get db.c:2 < on_read net.c:40" LOOP
#define REPLY "on_write net.c:50" LOOP

static ProfileBuilder *new_server(void)
{
    ProfileBuilder *app = builder_new(ORIGIN_ATTACHED);
    add_thread(app, 100, "main");
    return app;
}

static void rest(ProfileBuilder *app, unsigned snapshots)
{
    add_span(app, snapshots, POLL, .wait = "poll", .wakes = true);
}

static const Finding *first_finding(ProfileBuilder *app)
{
    return build_findings(app)->pdata[0];
}

TEST(one_pause_of_an_idle_server_comes_first_however_small_its_share)
{
    g_autoptr(ProfileBuilder) app = new_server();
    rest(app, 400);
    add_span(app, 30, "next dict.c:5 < " KEYS);
    rest(app, 400);
    assert_finding(
        app, 0, "stall", .tids = "100", .snapshots = "400-429",
        .says = {"for 300 ms", "working, in next, dict.c:5, called from keys < on_read"});
    ck_assert_int_eq(first_finding(app)->duration_ns, 30 * SNAPSHOT_NS);
    ck_assert_int_lt(llabs(first_finding(app)->start_ns - 400 * SNAPSHOT_NS), SNAPSHOT_NS);
}

TEST_EACH(a_stall_must_reach_the_threshold, 3)
{
    g_autoptr(ProfileBuilder) app = new_server();
    app->options.stall_ns = _i == 2 ? 50 * NS_PER_MS : 0;
    rest(app, 100);
    add_span(app, _i == 0 ? 10 : 9, KEYS);
    rest(app, 100);
    if (_i == 1)
        assert_no_finding(app, "Stall");
    else
        assert_finding(app, 0, "stall");
}

TEST(a_stall_has_its_time_of_day)
{
    g_setenv("TZ", "UTC", true);
    g_autoptr(ProfileBuilder) app = new_server();
    app->profile->started_at_us =
        (int64_t)(14 * 3600 + 3 * 60) * G_USEC_PER_SEC + G_USEC_PER_SEC / 20;
    rest(app, 220);
    add_span(app, 30, KEYS);
    rest(app, 100);
    assert_finding(app, 0, "stall", .says = {"at 14:03:02.2,"});
}

static const struct {
    SpanSpec span;
    const char *words;
} causes[] = {
    {{KEYS, .wait = "mutex", .object = "db_lock", .holder = 101},
     "The holder was running in compact"},
    {{KEYS, .wait = "file", .object = "/data/aof", .flow = FLOW_OUT},
     "blocked in write to /data/aof"},
    {{KEYS, .collection = COLLECTION_OLD}, "collecting garbage"},
    {{POLL, .is_queued = true}, "waiting for a CPU"},
    {{POLL, .state = THREAD_STOPPED}, "It was stopped"},
    {{"poll in libc.so.6 < resolve dns.c:3 < " KEYS, .wait = "poll"}, "in resolve, dns.c:3"},
};

TEST_EACH(a_stall_has_its_cause, G_N_ELEMENTS(causes))
{
    g_autoptr(ProfileBuilder) app = new_server();
    rest(app, 100);
    add_span_spec(app, 30, causes[_i].span);
    rest(app, 100);
    add_thread(app, 101, "other");
    add_span(app, 230, "compact db.c:70");
    assert_finding(app, 0, "stall", .says = {causes[_i].words});
}

TEST_EACH(repeats_are_one_finding_with_their_period_if_they_have_one, 2)
{
    static const unsigned gaps[][4] = {{180, 180, 380, 180}, {180, 70, 260, 130}};
    g_autoptr(ProfileBuilder) app = new_server();
    rest(app, 50);
    for (unsigned i = 0; i < 4; i++) {
        add_span(app, 20, KEYS);
        rest(app, gaps[_i][i]);
    }
    assert_finding(app, 0, "stall",
                   .says = {"of 4 such stalls", _i ? "800 ms in all" : "every 2.0 s"},
                   .omits = _i ? "every" : NULL);
    g_autoptr(GArray) stalls = report_stalls(build_report(app));
    ck_assert_uint_eq(stalls->len, 4);
}

/* Each snapshot is drawn by itself, as it is when requests are far shorter than the interval. */
static void add_load(ProfileBuilder *app, GRand *random, unsigned snapshots, double resting)
{
    for (unsigned i = 0; i < snapshots; i++)
        if (g_rand_double(random) < resting)
            rest(app, 1);
        else
            add_span(app, 1, g_rand_boolean(random) ? GET : REPLY);
}

TEST_EACH(no_load_that_comes_and_goes_is_a_stall, 40)
{
    g_autoptr(GRand) random = g_rand_new_with_seed((uint32_t)_i);
    g_autoptr(ProfileBuilder) app = new_server();
    for (unsigned phase = 0; phase < 8; phase++)
        add_load(app, random, (unsigned)g_rand_int_range(random, 50, 300),
                 pow(g_rand_double(random), 2));
    assert_no_finding(app, "Stall");
}

TEST_EACH(a_stall_is_found_under_any_load_with_its_length_within_a_fifth, 20)
{
    g_autoptr(GRand) random = g_rand_new_with_seed((uint32_t)_i);
    g_autoptr(ProfileBuilder) app = new_server();
    double resting = 0.05 + 0.05 * _i;
    add_load(app, random, 400, resting);
    add_span(app, 30, KEYS);
    add_load(app, random, 400, resting);
    assert_finding(app, 0, "stall", .site = "keys db.c:9");
    ck_assert_int_le(llabs(first_finding(app)->duration_ns - 30 * SNAPSHOT_NS), 6 * SNAPSHOT_NS);
}

TEST(a_batch_job_that_works_between_two_waits_has_no_stall)
{
    g_autoptr(ProfileBuilder) app = new_server();
    rest(app, 2);
    add_span(app, 300, GET);
    add_span(app, 30, KEYS);
    add_span(app, 300, GET);
    rest(app, 2);
    assert_no_finding(app, "Stall");
}

TEST_EACH(a_workers_long_job_is_a_stall_only_if_its_others_are_brief, 2)
{
    g_autoptr(ProfileBuilder) app = new_server();
    for (unsigned i = 0; i < 6; i++) {
        add_span(app, 50, "next_job pool.c:3 < work pool.c:9", .wait = "condition");
        add_span(app, i == 2 ? 30 : (unsigned)_i, "job a.c:1 < work pool.c:10");
    }
    if (_i)
        assert_finding(app, 0, "stall");
    else
        assert_no_finding(app, "Stall");
}

TEST(a_runtimes_thread_may_wait_for_work_in_two_places)
{
    g_autoptr(ProfileBuilder) app = new_server();
    rest(app, 100);
    add_span(app, 30,
             "futex in libgo.so < sleep in libgo.so < stopm in libgo.so < schedule in libgo.so < "
             "mcall in libgo.so",
             .wait = "futex");
    rest(app, 100);
    assert_no_finding(app, "Stall");
}
