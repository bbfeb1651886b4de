/* Waits that are followed to their cause, within the target and into other processes. */
#include "support/evidence_builder.h"
#include "unit/finding_checks.h"

#define FETCH "recv in libc.so.6 < fetch api.c:40 < run pool.c:9"
#define CHILD                                                                                      \
    {                                                                                              \
        200, 200, "tool"                                                                           \
    }

static ProfileBuilder *main_thread(void)
{
    ProfileBuilder *app = builder_new(ORIGIN_ATTACHED);
    add_thread(app, 100, "main");
    return app;
}

static void add_request(ProfileBuilder *app, Holder server)
{
    add_span(app, 20, FETCH, .wait = "socket", .flow = FLOW_IN, .asleep = 7);
    watch(app,
          add_channel(app, CHANNEL_OUTGOING, "10.0.0.7:443", .last_speaker = SPEAKER_SELF,
                      .sent = 79, .quiet_ns = SECONDS(7), .peers = {server}),
          FLOW_IN);
}

static void add_child_wait(ProfileBuilder *app)
{
    add_span(app, 20, "run_tool main.c:14", .wait = "child", .holders = {CHILD}, .asleep = 7);
    process_evidence(app);
}

static void add_pipe_wait(ProfileBuilder *app, Flow flow, Holder other)
{
    add_span(app, 20, "talk io.c:71", .wait = "pipe", .flow = flow, .asleep = 7);
    watch(app, add_channel(app, CHANNEL_PIPE, "pipe", .peers = {other}), flow);
}

TEST(a_request_with_no_reply_is_stated_as_a_fact)
{
    g_autoptr(ProfileBuilder) app = main_thread();
    add_request(app, (Holder){0});
    assert_findings(app, "Blocked");
    assert_finding(
        app, 0, "blocked", .site = "fetch api.c:40",
        .text = "100 main, in fetch, api.c:40, via recv, sent 79 bytes to 10.0.0.7:443, with no "
                "reply for 7.0 s. If that is too long, check that server and the network to it.");
}

TEST_EACH(an_event_loop_is_blocked_only_while_an_upstream_owes_it_a_reply, 2)
{
    g_autoptr(ProfileBuilder) app = main_thread();
    add_span(app, 20, "loop net.c:7", .wait = "poll", .wakes = true);
    watch(app, add_channel(app, CHANNEL_LISTENER, "0.0.0.0:80"), FLOW_IN);
    watch(app,
          add_channel(app, CHANNEL_OUTGOING, "10.0.0.7:443", .sent = 9, .received = 9,
                      .last_speaker = _i ? SPEAKER_SELF : SPEAKER_PEER, .quiet_ns = SECONDS(7)),
          FLOW_IN);
    assert_finding(app, 0, _i ? "blocked" : "idle", .says = {_i ? "no reply for 7.0 s" : ":80"});
}

TEST(the_holder_of_a_lock_comes_first_and_its_waiters_are_consequences)
{
    g_autoptr(ProfileBuilder) app = main_thread();
    add_span(app, 20, "main main.c:9", .wait = "join", .holder = 101, .asleep = 7);
    add_thread(app, 101, "quoter");
    add_span(app, 20, "quote q.c:102", .wait = "mutex", .object = "prices", .holder = 102,
             .asleep = 7);
    add_thread(app, 102, "fetcher");
    add_request(app, (Holder){0});
    assert_findings(app, "Blocked");
    assert_finding(app, 0, "blocked", .tids = "102", .behind = "101 100", .site = "fetch api.c:40",
                   .says = {"mutex prices"});
}

TEST(a_long_chain_of_locks_is_one_finding_about_its_root)
{
    g_autoptr(ProfileBuilder) app = main_thread();
    add_span(app, 20, "back_off a.c:95", .wait = "sleep", .asleep = 7);
    for (pid_t tid = 101; tid <= 5100; tid++) {
        g_autofree char *lock = g_strdup_printf("link#%d", tid);
        add_thread(app, tid, "link");
        add_span(app, 20, "await a.c:84", .wait = "mutex", .object = lock, .holder = tid - 1,
                 .asleep = 7);
    }
    assert_findings(app, "Contention");
    assert_finding(app, 0, "contention", .tids = "100", .site = "back_off a.c:95",
                   .says = {"5000 threads"});
}

TEST_EACH(a_stuck_thread_comes_first_if_it_is_one_of_the_workers, 2)
{
    g_autoptr(ProfileBuilder) app = main_thread();
    add_request(app, (Holder){0});
    for (pid_t tid = 101; tid <= 130; tid++) {
        add_thread(app, tid, "worker");
        add_span(app, 20, _i ? "crunch work.c:3 < run pool.c:9" : "crunch work.c:3 < other b.c:1");
    }
    assert_findings(app, _i ? "Blocked, Hot spot" : "Hot spot, Blocked");
}

TEST(a_deadlock_in_a_child_is_the_parents_finding)
{
    g_autoptr(ProfileBuilder) app = main_thread();
    add_child_wait(app);
    ProfileBuilder *child = peer_new(200, "tool");
    add_span(child, 4, "scale img.c:51", .wait = "futex", .unobtainable = true,
             .detail = "but no other thread exists", .asleep = 7);
    add_peer(app, child, true);
    assert_findings(app, "Deadlock");
    assert_finding(app, 0, "deadlock", .tids = "100",
                   .says = {"in its child 200 (tool)", "img.c:51", "main.c:14"});
}

TEST(a_stopped_server_makes_its_client_hang)
{
    g_autoptr(ProfileBuilder) app = main_thread();
    add_request(app, (Holder)CHILD);
    ProfileBuilder *server = peer_new(200, "tool");
    add_span(server, 4, "serve net.c:7", .state = THREAD_STOPPED);
    add_peer(app, server, false);
    assert_finding(app, 0, "hang", .says = {"in process 200", "kill -CONT 200"});
}

TEST(a_peer_that_was_not_sampled_is_named)
{
    g_autoptr(ProfileBuilder) app = main_thread();
    add_request(app, (Holder)CHILD);
    assert_finding(app, 0, "blocked",
                   .says = {"The other end is in 200 tool", "`stackshot -p 200`"});
}

typedef enum {
    ALONE,
    WITH_ALARM,
    WITH_TIMER,
} Company;

TEST_EACH(a_parent_that_waits_for_a_child_that_fills_its_pipe_is_deadlocked, 3)
{
    g_autoptr(ProfileBuilder) app = main_thread();
    add_child_wait(app);
    process_evidence(app)->catches_alarm = _i == WITH_ALARM;
    if (_i == WITH_TIMER) {
        add_thread(app, 101, "timer");
        add_span(app, 20, "tick t.c:3", .wait = "condition", .timed = true);
    }
    ProfileBuilder *child = peer_new(200, "tool");
    add_pipe_wait(child, FLOW_OUT, (Holder){APP_PID, _i == WITH_TIMER ? 0 : APP_PID, "app"});
    add_peer(app, child, true);
    assert_finding(app, 0, _i == ALONE ? "deadlock" : "hang", .tids = "100",
                   .says = {"main.c:14", "io.c:71", "Read the child's output"});
}

TEST(a_child_whose_pipe_is_being_drained_is_no_alarm)
{
    g_autoptr(ProfileBuilder) app = main_thread();
    add_child_wait(app);
    add_thread(app, 101, "reader");
    add_span(app, 20, "drain io.c:3", .wait = "sleep", .wakes = true);
    ProfileBuilder *child = peer_new(200, "tool");
    add_span(child, 4, "talk io.c:71", .wait = "pipe", .flow = FLOW_OUT, .asleep = 0.1);
    watch(child, add_channel(child, CHANNEL_PIPE, "pipe", .peers = {{APP_PID, 0, "app"}}),
          FLOW_OUT);
    add_peer(app, child, true);
    assert_no_finding(app, "Hang");
    assert_no_finding(app, "Deadlock");
}

TEST_EACH(a_child_that_writes_for_a_slow_sibling_or_thread_is_in_no_cycle, 2)
{
    g_autoptr(ProfileBuilder) app = main_thread();
    add_child_wait(app);
    ProfileBuilder *child = peer_new(200, "tool"), *reader = _i ? peer_new(300, "slow") : app;
    if (!_i)
        add_thread(app, 101, "slow");
    add_span(reader, _i ? 4 : 20, "consume io.c:3", .wait = "sleep", .asleep = 4);
    add_span(child, 4, "talk io.c:71", .wait = "pipe", .flow = FLOW_OUT, .asleep = 4);
    watch(child,
          add_channel(child, CHANNEL_PIPE, "pipe",
                      .peers = {{APP_PID, _i * APP_PID, "app"}, {_i * 300, 300, "slow"}}),
          FLOW_OUT);
    add_peer(app, child, true);
    if (_i)
        add_peer(app, reader, true);
    assert_no_finding(app, "Hang");
    assert_no_finding(app, "Deadlock");
}

TEST_EACH(a_parent_may_feed_its_child_from_a_signal_handler, 2)
{
    g_autoptr(ProfileBuilder) app = main_thread();
    add_child_wait(app);
    process_evidence(app)->awaits_signals = _i;
    ProfileBuilder *child = peer_new(200, "tool");
    add_pipe_wait(child, FLOW_IN, (Holder){APP_PID, APP_PID, "app"});
    add_peer(app, child, true);
    assert_finding(app, 0, _i ? "blocked" : "deadlock", .says = {"to read from a pipe"});
}

TEST_EACH(a_servers_deadlock_is_its_clients_only_if_no_other_thread_may_answer, 2)
{
    g_autoptr(ProfileBuilder) app = main_thread();
    add_request(app, (Holder){200, 0, "tool"});
    ProfileBuilder *server = peer_new(200, "tool");
    add_span(server, 4, "count a.c:4", .wait = "mutex", .object = "m", .holder = 200, .asleep = 9);
    add_thread(server, 201, "other");
    add_span(server, 4, "serve net.c:7", .wait = _i ? NULL : "accept");
    add_peer(app, server, false);
    assert_finding(app, 0, _i ? "blocked" : "deadlock");
}

TEST(a_stopped_job_is_no_fault_of_its_shell)
{
    g_autoptr(ProfileBuilder) app = main_thread();
    add_span(app, 20, "serve net.c:7", .wait = "accept");
    ProfileBuilder *job = peer_new(200, "vi");
    add_span(job, 4, "edit a.c:4", .state = THREAD_STOPPED);
    add_peer(app, job, true);
    assert_findings(app, "Idle");
}

TEST(a_cycle_of_locks_with_a_timeout_is_one_hang)
{
    g_autoptr(ProfileBuilder) app = main_thread();
    add_span(app, 20, "a a.c:1", .wait = "mutex", .object = "m", .holder = 101, .asleep = 9,
             .timed = true);
    add_thread(app, 101, "other");
    add_span(app, 20, "b a.c:2", .wait = "mutex", .object = "n", .holder = 100, .asleep = 9);
    assert_findings(app, "Hang");
    assert_finding(app, 0, "hang", .tids = "100 101", .says = {"closes the cycle"});
}

TEST(a_finished_wait_for_a_child_that_only_slept_is_reported)
{
    g_autoptr(ProfileBuilder) app = main_thread();
    add_span(app, 2, "start main.c:3");
    add_child_wait(app);
    add_process(app, 200, "tool");
    add_thread(app, 200, "tool", .start = 2);
    add_span(app, 20, "nap t.c:3", .wait = "sleep");
    app->profile->target_ended = true;
    assert_finding(app, 0, "blocked", .site = "run_tool main.c:14", .says = {"200 tool"});
}

TEST(idle_processes_that_read_from_each_other_are_no_alarm)
{
    g_autoptr(ProfileBuilder) app = main_thread();
    add_span(app, 20, "main main.c:3", .wait = "signal", .asleep = 7);
    add_thread(app, 101, "results");
    add_pipe_wait(app, FLOW_IN, (Holder)CHILD);
    ProfileBuilder *child = peer_new(200, "tool");
    add_pipe_wait(child, FLOW_IN, (Holder){APP_PID, 0, "app"});
    add_peer(app, child, true);
    assert_findings(app, "Cannot tell");
}

static const struct {
    const char *wait;
    ChannelKind watched;
    const char *verdict;
} readers[] = {
    {"poll", CHANNEL_LISTENER, "hang"},
    {"signal", CHANNEL_OTHER, "hang"},
    {"sleep", CHANNEL_OTHER, "blocked"},
    {"poll", CHANNEL_TERMINAL, "blocked"},
};

TEST_EACH(a_blocked_write_is_a_hang_only_if_its_reader_has_no_reason_to_read, G_N_ELEMENTS(readers))
{
    g_autoptr(ProfileBuilder) app = main_thread();
    add_pipe_wait(app, FLOW_OUT, (Holder)CHILD);
    ProfileBuilder *reader = peer_new(200, "tool");
    add_span(reader, 4, "idle r.c:3", .wait = readers[_i].wait, .asleep = 7);
    if (readers[_i].watched)
        watch(reader, add_channel(reader, readers[_i].watched, "it"), FLOW_IN);
    add_peer(app, reader, false);
    assert_finding(app, 0, readers[_i].verdict,
                   .says = {"to write to a pipe", "200 tool, in idle, r.c:3"});
}

TEST(a_standby_on_a_file_lock_is_no_alarm)
{
    g_autoptr(ProfileBuilder) app = main_thread();
    add_span(app, 20, "elect a.c:3", .wait = "file_lock", .object = "/run/leader",
             .holders = {CHILD}, .asleep = 99);
    ProfileBuilder *leader = peer_new(200, "tool");
    add_span(leader, 4, "serve net.c:7", .wait = "accept", .asleep = 99);
    add_peer(app, leader, false);
    assert_findings(app, "Blocked");
    assert_finding(app, 0, "blocked", .says = {"/run/leader", "Its holder, 200 tool"});
}

TEST(a_window_that_ends_early_has_no_evidence)
{
    g_autoptr(ProfileBuilder) app = main_thread();
    add_request(app, (Holder){0});
    profile_keep_window(build_profile(app), 0, 10 * SNAPSHOT_NS);
    assert_finding(app, 0, "blocked", .omits = "no reply");
}
