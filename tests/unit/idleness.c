/* The findings "Idle" and "Cannot tell", and waits under a program's own lock. */
#include "support/evidence_builder.h"
#include "unit/finding_checks.h"

#define SERVE "accept in libc.so.6 < serve net.c:41 < main main.c:5"
#define NEXT_JOB "pthread_cond_wait in libc.so.6 < next_job pool.c:9"

/* The main thread waits for a client and then handles one, each for so many snapshots. */
static ProfileBuilder *server(Origin origin, unsigned waiting, unsigned working)
{
    ProfileBuilder *app = builder_new(origin);
    add_thread(app, 100, "main");
    add_span(app, waiting, SERVE, .wait = "accept", .object = "port 80");
    add_span(app, working, "handle net.c:60 < main main.c:6");
    return app;
}

static void add_idle_workers(ProfileBuilder *app)
{
    for (pid_t tid = 101; tid <= 103; tid++) {
        add_thread(app, tid, "worker");
        add_span(app, 20, NEXT_JOB, .wait = "condition", .object = "has_jobs");
    }
}

TEST(a_server_with_no_clients_is_idle_and_its_main_thread_is_described)
{
    g_autoptr(ProfileBuilder) app = server(ORIGIN_ATTACHED, 20, 0);
    add_idle_workers(app);
    assert_findings(app, "Idle");
    assert_finding(
        app, 0, "idle", .tids = "100 101 102 103", .share = 1,
        .says = {"100 main, in serve, net.c:41, via accept, waits for new requests on port 80.",
                 "3 other threads are parked. For example, 101 worker, in next_job",
                 "`stackshot -p 100 -d 30`"});
}

TEST(a_main_thread_that_only_joins_is_passed_over_for_a_worker)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    add_thread(app, 100, "main");
    add_span(app, 20, "main main.c:9", .wait = "join", .holder = 101);
    for (pid_t tid = 101; tid <= 102; tid++) {
        add_thread(app, tid, "worker");
        add_span(app, 20, "serve net.c:41", .wait = "accept");
    }
    assert_findings(app, "Idle");
    assert_finding(app, 0, "idle", .says = {"101 worker, in serve, net.c:41", "2 threads"});
}

TEST(a_program_that_was_launched_is_not_told_to_attach)
{
    g_autoptr(ProfileBuilder) app = server(ORIGIN_LAUNCHED, 20, 0);
    assert_finding(app, 0, "idle", .omits = "stackshot -p");
}

static const struct {
    unsigned waiting;
    const char *findings;
} loads[] = {
    {99, "Mostly idle"},
    {90, "Hot spot, Mostly idle"},
    {89, "Hot spot, Partly idle"},
    {50, "Hot spot, Partly idle"},
    {49, "Hot spot"},
};

TEST_EACH(the_verdict_on_a_server_follows_its_load, G_N_ELEMENTS(loads))
{
    unsigned waiting = loads[_i].waiting;
    g_autoptr(ProfileBuilder) app = server(ORIGIN_ATTACHED, waiting, 100 - waiting);
    assert_findings(app, loads[_i].findings);
}

TEST(a_mostly_idle_server_is_told_where_it_waits)
{
    g_autoptr(ProfileBuilder) app = server(ORIGIN_ATTACHED, 98, 2);
    assert_finding(
        app, 0, "idle", .site = "serve net.c:41", .share = 0.98,
        .says = {"in serve, net.c:41, via accept", "Waiting takes 98% of the time (92-100%)"},
        .omits = "every thread");
}

TEST(waits_in_several_places_are_summed_and_the_usual_one_is_described)
{
    g_autoptr(ProfileBuilder) app = server(ORIGIN_ATTACHED, 70, 0);
    add_span(app, 30, NEXT_JOB, .wait = "condition");
    assert_finding(app, 0, "idle", .share = 1, .says = {"in serve, net.c:41"});
}

TEST(a_long_look_is_not_advised_again)
{
    g_autoptr(ProfileBuilder) app = server(ORIGIN_ATTACHED, 3000, 0);
    assert_finding(app, 0, "idle", .omits = "-d 30");
}

TEST(wake_ups_between_the_snapshots_are_counted)
{
    g_autoptr(ProfileBuilder) app = server(ORIGIN_ATTACHED, 100, 0);
    g_array_append_vals(profile_evidence(app->profile)->wakeups, &((Wakeups){100, 50}), 1);
    assert_finding(app, 0, "idle", .says = {"woke 50 times in 1.0 s"});
}

TEST(parked_threads_alone_are_not_called_idle)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    add_idle_workers(app);
    assert_findings(app, "Cannot tell");
    assert_finding(app, 0, "unclear",
                   .says = {"in next_job, pool.c:9", "condition has_jobs", "3 threads", "-d 30"});
}

static ProfileBuilder *event_loop(void)
{
    ProfileBuilder *app = builder_new(ORIGIN_ATTACHED);
    add_thread(app, 100, "main");
    add_span(app, 20, "epoll_wait in libc.so.6 < loop net.c:7", .wait = "poll", .asleep = 9);
    return app;
}

static const struct {
    ChannelKind kind;
    const char *verdict;
} watched[] = {
    {CHANNEL_LISTENER, "idle"},  {CHANNEL_ACCEPTED, "idle"}, {CHANNEL_TERMINAL, "idle"},
    {CHANNEL_NOTIFY, "idle"},    {CHANNEL_FIFO, "idle"},     {CHANNEL_OUTGOING, "blocked"},
    {CHANNEL_WAKEUP, "unclear"}, {CHANNEL_OTHER, "unclear"},
};

TEST_EACH(a_poll_is_judged_by_what_it_watches, G_N_ELEMENTS(watched))
{
    g_autoptr(ProfileBuilder) app = event_loop();
    watch(app, add_channel(app, CHANNEL_WAKEUP, "eventfd"), FLOW_IN);
    watch(app, add_channel(app, watched[_i].kind, "it"), FLOW_IN);
    assert_finding(app, 0, watched[_i].verdict);
}

TEST(a_poll_of_unknown_descriptors_is_not_called_idle)
{
    g_autoptr(ProfileBuilder) app = event_loop();
    assert_findings(app, "Cannot tell");
}

static const struct {
    Channel client;
    bool is_watched;
    const char *verdict, *words;
} clients[] = {
    {{.last_speaker = SPEAKER_SELF, .quiet_ns = SECONDS(9)}, true, "idle", "new requests"},
    {{.last_speaker = SPEAKER_NOBODY, .quiet_ns = SECONDS(9)}, true, "idle", "new requests"},
    {{.last_speaker = SPEAKER_PEER, .quiet_ns = SECONDS(0.1)}, true, "idle", "new requests"},
    {{.last_speaker = SPEAKER_PEER, .quiet_ns = SECONDS(9)},
     true,
     "blocked",
     "no answer for 9.0 s"},
    {{.last_speaker = SPEAKER_SELF, .quiet_ns = SECONDS(9)}, false, "unclear", "no thread watches"},
    {{.state = CHANNEL_PEER_CLOSED, .quiet_ns = SECONDS(9)}, true, "unclear", "has closed"},
};

TEST_EACH(a_client_that_is_kept_waiting_speaks_against_idle, G_N_ELEMENTS(clients))
{
    g_autoptr(ProfileBuilder) app = event_loop();
    Channel client = clients[_i].client;
    client.kind = CHANNEL_ACCEPTED;
    client.name = "10.0.0.9:4100";
    watch(app, add_channel(app, CHANNEL_LISTENER, "0.0.0.0:80"), FLOW_IN);
    int fd = add_channel_spec(app, client);
    if (clients[_i].is_watched)
        watch(app, fd, FLOW_IN);
    assert_finding(app, 0, clients[_i].verdict, .says = {clients[_i].words});
}

TEST_EACH(a_supervisor_is_as_idle_as_its_child, 2)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    add_thread(app, 100, "main");
    add_span(app, 20, "supervise main.c:9", .wait = "signal", .asleep = 9);
    ProfileBuilder *child = peer_new(200, "worker");
    add_span(child, 4, _i ? "crunch work.c:3" : SERVE, .wait = _i ? NULL : "accept");
    add_peer(app, child, true);
    assert_finding(app, 0, _i ? "unclear" : "idle", .tids = "100",
                   .says = {"200 worker", _i ? "--children" : "its child"});
}

TEST(waiting_is_not_mentioned_once_another_finding_explains_some_of_the_time)
{
    g_autoptr(ProfileBuilder) app = server(ORIGIN_ATTACHED, 70, 0);
    add_span(app, 30, "save db.c:9", .wait = "file");
    assert_findings(app, "Blocked");
}

static const struct {
    const char *function;
    bool is_lock;
} callers[] = {
    {"LWLockAcquire", true}, {"lock_row", true},    {"row_lock", true},
    {"Table::lock()", true}, {"read_block", false}, {"clock_tick", false},
    {"unlock_row", false},   {"LockerRoom", false}, {"Queue<Lock>::pop", false},
};

TEST_EACH(a_wait_under_a_function_named_for_a_lock_is_blocked, G_N_ELEMENTS(callers))
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    g_autofree char *stack = g_strdup_printf("sem_wait in libc.so.6 < %s sync.c:4 < update db.c:9",
                                             callers[_i].function);
    add_thread(app, 100, "main");
    add_span(app, 20, stack, .wait = "semaphore");
    if (callers[_i].is_lock) {
        assert_findings(app, "Blocked");
        assert_finding(app, 0, "blocked", .share = 1,
                       .says = {callers[_i].function, "in update, db.c:9"});
    } else {
        assert_no_finding(app, "Blocked");
    }
}

TEST(a_wait_for_a_java_monitor_is_blocked)
{
    g_autoptr(ProfileBuilder) app = server(ORIGIN_ATTACHED, 20, 0);
    add_thread(app, 101, "booking");
    add_span(app, 20,
             "pthread_cond_wait in libc.so.6 < ObjectMonitor::enter(JavaThread*) in libjvm.so < "
             "0x7f10 in none",
             .wait = "condition");
    assert_finding(app, 0, "blocked", .tids = "101", .says = {"ObjectMonitor::enter"});
}
