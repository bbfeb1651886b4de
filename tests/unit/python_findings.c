/* The findings about the GIL and Python's pools. */
#include "support/evidence_builder.h"
#include "unit/finding_checks.h"

#define PARSE "parse shop.py:12"
#define WANTS_GIL "pthread_cond_timedwait in libc.so.6 < " PARSE
#define WANTS_MUTEX "pthread_mutex_lock in libc.so.6 < store shop.py:30"
#define LIBRARY "/usr/lib/python3.11/"
#define RESULT                                                                                     \
    "sem_wait in libc.so.6 < Future.result " LIBRARY                                               \
    "concurrent/futures/_base.py:4 < order shop.py:7"
#define IN_POOL " < _worker " LIBRARY "concurrent/futures/thread.py:8"

static void add_gil_wait(ProfileBuilder *app, unsigned snapshots, pid_t holder)
{
    add_span(app, snapshots, WANTS_GIL, .wait = "gil", .object = "the GIL", .holder = holder,
             .wakes = true);
}

TEST(the_gil_is_a_lock_with_a_holder)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    add_thread(app, 100, "main");
    add_span(app, 50, PARSE);
    for (pid_t tid = 101; tid <= 103; tid++) {
        add_thread(app, tid, "worker");
        add_gil_wait(app, 50, 100);
    }
    assert_finding(app, 0, "contention", .share = 0.75,
                   .says = {"3 threads wait for the GIL", "holder was running in parse, shop.py:12",
                            "other processes"});
}

TEST(a_waiter_for_the_gil_is_deadlocked_though_it_is_seen_waking)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    add_thread(app, 100, "main");
    add_span(app, 10, WANTS_MUTEX, .wait = "mutex", .object = "m", .holder = 101);
    add_thread(app, 101, "worker");
    for (int i = 0; i < 2; i++) {
        add_gil_wait(app, 4, 100);
        add_span(app, 1, WANTS_GIL, .is_queued = true);
    }
    assert_findings(app, "Deadlock");
    assert_finding(app, 0, "deadlock", .tids = "100 101", .share = 1,
                   .says = {"waits for the GIL, held by 100", "release the GIL before"});
}

TEST(a_wait_for_the_gil_that_ended_before_the_other_began_is_no_deadlock)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    add_thread(app, 100, "main");
    add_span(app, 8, PARSE);
    add_span(app, 2, WANTS_MUTEX, .wait = "mutex", .object = "m", .holder = 101);
    add_thread(app, 101, "worker");
    add_gil_wait(app, 8, 100);
    add_span(app, 2, PARSE);
    assert_no_finding(app, "Deadlock");
}

static ProfileBuilder *two_await_futures(const char *stack)
{
    ProfileBuilder *app = builder_new(ORIGIN_ATTACHED);
    for (pid_t tid = 101; tid <= 102; tid++) {
        add_thread(app, tid, "worker");
        add_span(app, 10, stack, .wait = "future", .function = "Future.result",
                 .object = tid == 101 ? "a" : "b", .is_private = true, .asleep = 60);
    }
    add_thread(app, 100, "main");
    return app;
}

TEST(a_pool_whose_threads_all_await_futures_hangs)
{
    g_autoptr(ProfileBuilder) app = two_await_futures(RESULT IN_POOL);
    add_span(app, 10, "accept4 in libc.so.6 < serve shop.py:2", .wait = "accept", .asleep = 60);
    assert_finding(app, 0, "hang", .tids = "101 102",
                   .says = {"in Future.result", "inside the pool"});
}

TEST(an_event_loop_may_yet_fulfil_them)
{
    g_autoptr(ProfileBuilder) app = two_await_futures(RESULT IN_POOL);
    add_span(app, 10, "epoll_wait in libc.so.6 < _run_once " LIBRARY "asyncio/base_events.py:2",
             .wait = "poll", .asleep = 60);
    assert_no_finding(app, "Hang");
}

TEST(threads_of_no_pool_may_await_futures)
{
    g_autoptr(ProfileBuilder) app = two_await_futures(RESULT);
    add_span(app, 10, "accept4 in libc.so.6 < serve shop.py:2", .wait = "accept", .asleep = 60);
    assert_no_finding(app, "Hang");
}

#define POOL LIBRARY "multiprocessing/pool.py:1"
#define IDLE_WORKER                                                                                \
    "read in libc.so.6 < SimpleQueue.get " LIBRARY "multiprocessing/queues.py:1 < worker " POOL

/* `second` is the stack of the second of two workers, or NULL if it could not be sampled. */
static ProfileBuilder *process_pool(const char *second, bool timed)
{
    ProfileBuilder *app = builder_new(ORIGIN_ATTACHED);
    add_thread(app, 100, "main");
    add_span(app, 10, "sem_wait in libc.so.6 < ApplyResult.wait " POOL " < main shop.py:5",
             .wait = "future", .function = "AsyncResult.get", .is_private = true, .timed = timed,
             .asleep = 60);
    add_thread(app, 101, "handler");
    add_span(app, 10, "poll in libc.so.6 < Pool._handle_workers " POOL, .wait = "poll",
             .asleep = 60);
    for (pid_t pid = 200; pid <= 201; pid++) {
        watch(app,
              add_channel(app, CHANNEL_PIPE, "pipe", .peer_count = 1,
                          .peers = {{pid, pid, "python3"}}),
              FLOW_IN);
        if (pid == 201 && !second)
            break;
        ProfileBuilder *worker = peer_new(pid, "python3");
        add_span(worker, 3, pid == 200 ? IDLE_WORKER : second, .wait = "pipe", .flow = FLOW_IN,
                 .asleep = 60);
        add_peer(app, worker, true);
    }
    return app;
}

TEST(a_result_that_no_worker_is_making_is_a_hang)
{
    g_autoptr(ProfileBuilder) app = process_pool(IDLE_WORKER, false);
    assert_finding(app, 0, "hang", .tids = "100", .site = "main shop.py:5",
                   .says = {"when a worker dies"});
}

TEST_EACH(a_busy_or_unseen_worker_or_a_timeout_is_no_hang, 3)
{
    static const char *const seconds[] = {"read in libc.so.6 < fetch shop.py:9 < worker " POOL,
                                          NULL, IDLE_WORKER};
    g_autoptr(ProfileBuilder) app = process_pool(seconds[_i], _i == 2);
    assert_no_finding(app, "Hang");
}

TEST(a_lock_that_is_seen_to_change_hands_is_no_hang)
{
    const char *const wants = "sem_wait in libc.so.6 < work shop.py:6",
                      *const holds = "clock_nanosleep in libc.so.6 < work shop.py:7";
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    add_thread(app, 101, "last");
    add_span(app, 10, wants, .wait = "lock", .object = "l", .function = "Lock", .asleep = 3);
    add_thread(app, 102, "next");
    add_span(app, 2, wants, .wait = "lock", .object = "l", .function = "Lock");
    add_span(app, 8, holds, .wait = "sleep");
    assert_finding(app, 0, "contention");
}
