/* The finding "Hang", where one process shows it by itself, and the healthy cases that look alike.
 */
#include "support/evidence_builder.h"
#include "unit/finding_checks.h"

#define FUTURE "syscall in libc.so.6 < std::future<int>::get() /usr/include/c++/12/future:9 < "
#define PARKED(kind) .wait = (kind), .is_private = true, .asleep = 9

static ProfileBuilder *with_listener(void)
{
    ProfileBuilder *app = builder_new(ORIGIN_ATTACHED);
    add_thread(app, 100, "main");
    add_span(app, 20, "serve net.c:7", .wait = "accept", .asleep = 9);
    watch(app, add_channel(app, CHANNEL_LISTENER, "0.0.0.0:80"), FLOW_NONE);
    return app;
}

static ProfileBuilder *sleeping_server(void)
{
    ProfileBuilder *app = builder_new(ORIGIN_ATTACHED);
    add_thread(app, 100, "main");
    add_span(app, 20, "handle net.c:60", .wait = "sleep", .asleep = 9);
    return app;
}

static const struct {
    Channel channel;
    const char *words; /* NULL if it is no hang */
} queues[] = {
    {{.kind = CHANNEL_LISTENER, .unread = 3, .unread_ns = SECONDS(2)},
     "has waited 2.0 s to be accepted, and 2 more are queued"},
    {{.kind = CHANNEL_LISTENER, .unread = 3, .unread_ns = SECONDS(1.9)}, NULL},
    {{.kind = CHANNEL_LISTENER, .unread = 3}, NULL},
    {{.kind = CHANNEL_ACCEPTED, .unread = 80, .unread_ns = SECONDS(5)},
     "has waited 5.0 s to be read"},
    {{.kind = CHANNEL_ACCEPTED,
      .unread = 80,
      .unread_ns = SECONDS(5),
      .last_speaker = SPEAKER_SELF},
     NULL},
    {{.kind = CHANNEL_OUTGOING, .unread = 80, .unread_ns = SECONDS(5)}, NULL},
};

TEST_EACH(only_work_that_has_queued_for_long_is_a_hang, G_N_ELEMENTS(queues))
{
    g_autoptr(ProfileBuilder) app = sleeping_server();
    Channel channel = queues[_i].channel;
    channel.name = "10.0.0.9:80";
    add_channel_spec(app, channel);
    if (queues[_i].words)
        assert_finding(app, 0, "hang", .says = {queues[_i].words, "in handle, net.c:60"});
    else
        assert_no_finding(app, "Hang");
}

TEST_EACH(a_request_on_a_unix_socket_is_as_old_as_its_clients_sleep, 2)
{
    g_autoptr(ProfileBuilder) app = sleeping_server();
    add_channel(app, CHANNEL_LISTENER, "/run/app", .unread = 1, .peer_inode = 77,
                .peers = {{200, 200, "cli"}});
    ProfileBuilder *client = peer_new(200, "cli");
    add_span(client, 4, "ask cli.c:3", .wait = "socket", .flow = FLOW_IN, .asleep = _i ? 7 : 0.1);
    watch(client, add_channel(client, CHANNEL_OUTGOING, "/run/app", .inode = 77), FLOW_IN);
    add_peer(app, client, false);
    if (_i)
        assert_finding(app, 0, "hang", .says = {"/run/app has waited 7.0 s"});
    else
        assert_no_finding(app, "Hang");
}

TEST(a_queue_makes_the_wait_that_causes_it_a_hang)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    add_thread(app, 100, "main");
    add_span(app, 20, "resolve net.c:25", .wait = "poll", .asleep = 4);
    watch(app, add_channel(app, CHANNEL_OUTGOING, "10.0.0.2:53"), FLOW_IN);
    add_channel(app, CHANNEL_LISTENER, "0.0.0.0:80", .unread = 1, .unread_ns = SECONDS(3));
    assert_findings(app, "Hang");
    assert_finding(app, 0, "hang", .site = "resolve net.c:25",
                   .says = {"10.0.0.2:53 (a DNS server)", "to be accepted"});
}

static void add_lock_waiter(ProfileBuilder *app, pid_t tid, const char *stack, const char *lock,
                            double asleep)
{
    add_thread(app, tid, "worker");
    add_span(app, 20, stack, .wait = "mutex", .object = lock, .is_private = true, .asleep = asleep);
}

TEST(locks_with_no_owner_give_a_hang_with_each_lock_and_line)
{
    g_autoptr(ProfileBuilder) app = with_listener();
    add_lock_waiter(app, 101, "pay bank.rs:14", "CREDITS", 9);
    add_lock_waiter(app, 102, "refund bank.rs:21", "DEBITS", 9);
    add_thread(app, 103, "busy");
    add_span(app, 20, "crunch work.c:3");
    assert_finding(app, 0, "hang", .tids = "101 102", .omits = "held by",
                   .says = {"bank.rs:14, has waited 9.0 s for mutex CREDITS",
                            "bank.rs:21, has waited 9.0 s for mutex DEBITS"});
}

TEST_EACH(one_lock_with_no_owner_is_a_hang_only_if_no_thread_may_be_working_under_it, 2)
{
    g_autoptr(ProfileBuilder) app = with_listener();
    add_lock_waiter(app, 101, "pay bank.rs:14", "CREDITS", 9);
    add_thread(app, 102, "other");
    add_span(app, 20, "crunch work.c:3", .wait = _i ? "signal" : NULL);
    assert_finding(app, 0, _i ? "hang" : "contention", .tids = "101");
}

TEST(a_lock_with_no_owner_may_be_held_across_a_request)
{
    g_autoptr(ProfileBuilder) app = with_listener();
    add_lock_waiter(app, 101, "pay bank.rs:14", "CREDITS", 9);
    add_thread(app, 102, "other");
    add_span(app, 20, "ask bank.rs:30", .wait = "socket", .flow = FLOW_IN, .asleep = 9);
    assert_no_finding(app, "Hang");
    assert_finding(app, 0, "blocked", .says = {"mutex CREDITS", "bank.rs:30"});
}

TEST(the_parked_thread_that_ran_last_is_shown_beside_a_queue)
{
    g_autoptr(ProfileBuilder) app = with_listener();
    add_channel(app, CHANNEL_ACCEPTED, "10.0.0.9:41", .unread = 80, .unread_ns = SECONDS(5));
    for (pid_t tid = 101; tid <= 103; tid++) {
        add_thread(app, tid, "worker");
        add_span(app, 20, tid == 102 ? "borrow db.c:3" : "service gc.c:9", .wait = "semaphore",
                 .asleep = tid == 102 ? 6 : 600);
    }
    assert_finding(app, 0, "hang", .says = {"3 other threads are parked", "in borrow, db.c:3"});
}

TEST(a_brief_wait_for_a_lock_with_no_owner_is_contention)
{
    g_autoptr(ProfileBuilder) app = with_listener();
    add_lock_waiter(app, 101, "pay bank.rs:14", "CREDITS", 0.3);
    assert_finding(app, 0, "contention");
}

TEST(a_pool_that_shares_a_receiver_under_a_lock_is_no_hang)
{
    g_autoptr(ProfileBuilder) app = with_listener();
    add_lock_waiter(app, 101, "work pool.rs:14", "JOBS", 9);
    add_thread(app, 102, "worker");
    add_span(app, 20, "recv in libstd.so < work pool.rs:14", PARKED("futex"));
    assert_no_finding(app, "Hang");
}

TEST(a_wait_that_the_end_of_the_program_ended_is_no_hang)
{
    g_autoptr(ProfileBuilder) app = with_listener();
    add_lock_waiter(app, 101, "pay bank.rs:14", "CREDITS", 9);
    app->profile->target_ended = true;
    assert_no_finding(app, "Hang");
}

TEST_EACH(a_thread_that_only_spins_on_a_lock_hangs, 2)
{
    g_autoptr(ProfileBuilder) app = with_listener();
    add_thread(app, 101, "worker");
    add_span(app, 10, "pthread_spin_lock in libc.so.6 < push ring.c:59");
    add_span(app, _i, "push ring.c:60");
    add_span(app, 10 - _i, "pthread_spin_lock in libc.so.6 < push ring.c:59");
    app->profile->duration_ns = SECONDS(1);
    if (_i)
        assert_no_finding(app, "Hang");
    else
        assert_finding(app, 0, "hang", .site = "push ring.c:59", .says = {"spin lock"});
}

TEST_EACH(a_pool_is_starved_only_if_all_of_it_waits_for_futures_of_its_own, 3)
{
    g_autoptr(ProfileBuilder) app = with_listener();
    for (pid_t tid = 101; tid <= 102; tid++) {
        add_thread(app, tid, "worker");
        add_span(app, 20, FUTURE "album a.cc:51 < run pool.cc:9", PARKED("futex"),
                 .object = tid == 101 || _i == 2 ? "first" : "second");
    }
    add_thread(app, 103, "worker");
    add_span(app, 20, _i == 1 ? "run pool.cc:5" : "tick timer.cc:3", PARKED("condition"));
    assert_finding(app, 0, _i ? "blocked" : "hang", .tids = "101 102",
                   .says = {"in album, a.cc:51", "for a future"});
}

TEST(a_main_thread_may_wait_for_the_future_of_a_permanent_worker)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    add_thread(app, 100, "main");
    add_span(app, 20, FUTURE "main a.cc:9", PARKED("futex"));
    add_thread(app, 101, "server");
    add_span(app, 20, "serve net.c:7", .wait = "accept");
    assert_findings(app, "Idle");
}

static const struct {
    const char *wait;
    bool awaits_result, timed, is_private;
    const char *verdict;
} last_waits[] = {
    {"condition", true, false, true, "hang"},    {"futex", true, false, true, "hang"},
    {"barrier", false, false, true, "hang"},     {"condition", false, false, true, "unclear"},
    {"condition", true, true, true, "blocked"},  {"condition", true, false, false, "blocked"},
    {"semaphore", true, false, true, "blocked"},
};

TEST_EACH(threads_that_only_each_other_could_wake_hang_if_one_has_work_in_hand,
          G_N_ELEMENTS(last_waits))
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    add_thread(app, 100, "main");
    add_span(app, 20, last_waits[_i].awaits_result ? FUTURE "main main.c:9" : "main main.c:9",
             .wait = "join", .holder = 101, .asleep = 9);
    add_thread(app, 101, "worker");
    add_span(app, 20, "await up.c:81", .wait = last_waits[_i].wait, .asleep = 9,
             .timed = last_waits[_i].timed, .is_private = last_waits[_i].is_private);
    assert_finding(app, 0, last_waits[_i].verdict, .says = {"101 worker, in await, up.c:81"});
}

typedef enum {
    CATCHES_NONE,
    CATCHES_SIGNALS,
    NO_EVIDENCE,
    ENDED_WITH_NO_EVIDENCE,
} SignalCase;

static void assert_hang_unless_signals_may_come(ProfileBuilder *app, SignalCase signals)
{
    if (signals == CATCHES_NONE || signals == CATCHES_SIGNALS)
        process_evidence(app)->awaits_signals = signals == CATCHES_SIGNALS;
    app->profile->target_ended = signals == ENDED_WITH_NO_EVIDENCE;
    if (signals == CATCHES_SIGNALS || signals == NO_EVIDENCE)
        assert_no_finding(app, "Hang");
    else
        assert_finding(app, 0, "hang");
    assert_no_finding(app, "Deadlock");
}

TEST_EACH(a_parked_main_thread_may_await_a_signal_unless_it_is_known_not_to, 4)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    add_thread(app, 100, "main");
    add_span(app, 20, "main main.c:9", PARKED("condition"));
    add_thread(app, 101, "worker");
    add_span(app, 20, "await up.c:81", PARKED("barrier"));
    assert_hang_unless_signals_may_come(app, _i);
}

TEST_EACH(a_parent_may_unlock_for_its_child_on_a_signal_unless_it_is_known_not_to, 4)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    add_process(app, 200, "tool");
    add_thread(app, 200, "tool");
    add_span(app, 20, "enter tool.c:5", .wait = "mutex", .object = "gate",
             .holders = {{APP_PID, APP_PID, "app"}}, .asleep = 9);
    add_process(app, APP_PID, "app");
    add_thread(app, APP_PID, "main");
    add_span(app, 20, "run_tool main.c:14", .wait = "child", .holders = {{200, 200, "tool"}},
             .asleep = 9);
    assert_hang_unless_signals_may_come(app, _i);
}

/* The current thread polls. With evidence, that shows it to wait only for new requests. */
static void add_poll(ProfileBuilder *app, bool has_evidence)
{
    add_span(app, 20, "loop net.c:7", .wait = "poll", .asleep = 9);
    if (has_evidence)
        watch(app, add_channel(app, CHANNEL_LISTENER, "0.0.0.0:80"), FLOW_IN);
}

TEST_EACH(with_no_evidence_a_thread_that_polls_may_fulfil_the_futures_of_a_pool, 2)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    add_thread(app, 100, "main");
    add_poll(app, _i);
    for (pid_t tid = 101; tid <= 102; tid++) {
        add_thread(app, tid, "worker");
        add_span(app, 20, FUTURE "album a.cc:51 < run pool.cc:9", PARKED("futex"),
                 .object = tid == 101 ? "first" : "second");
    }
    assert_finding(app, 0, _i ? "hang" : "blocked", .tids = "101 102");
}

TEST_EACH(with_no_evidence_a_thread_that_polls_may_yet_drain_a_childs_pipe, 2)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    add_thread(app, 100, "main");
    add_span(app, 20, "run_tool main.c:14", .wait = "child", .holders = {{200, 200, "tool"}},
             .asleep = 9);
    add_thread(app, 101, "poller");
    add_poll(app, _i);
    add_process(app, 200, "tool");
    add_thread(app, 200, "tool");
    add_span(app, 20, "talk io.c:71", .wait = "pipe", .flow = FLOW_OUT,
             .holders = {{APP_PID, 0, "app"}}, .asleep = 9);
    if (_i)
        assert_finding(app, 0, "hang", .says = {"Read the child's output"});
    else
        assert_no_finding(app, "Hang");
}
