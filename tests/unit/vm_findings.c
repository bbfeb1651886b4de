/* The findings about the JVM and Node, each beside what must not trigger it. */
#include "profile/java_names.h"
#include "support/evidence_builder.h"
#include "unit/finding_checks.h"

#define VM_THREAD " < Thread::call_run() in libjvm.so < start_thread in libc.so.6"
#define PARKED "pthread_cond_wait in libc.so.6 < jdk.internal.misc.Unsafe.park Unsafe.java:0"
#define WORKER " < java.util.concurrent.ThreadPoolExecutor.runWorker Pool.java:1"
#define IDLE_WORKER PARKED " < java.util.concurrent.ThreadPoolExecutor.getTask Pool.java:2" WORKER
#define PRICE "shop.Cart.price Cart.java:12 < shop.Cart.main Cart.java:3"
#define IN_LOOP " < uv_run in /opt/node < node::SpinEventLoopInternal in /opt/node"
#define IN_POOL " < worker in /opt/node < start_thread in libc.so.6"

TEST(an_approximate_line_blames_the_method_that_was_compiled)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    add_thread(app, 101, "main");
    add_span(app, 50,
             "shop.Tax.rate Tax.java:7 inlined < shop.Cart.price Cart.java:12 guessed < "
             "shop.Cart.main Cart.java:3");
    assert_finding(app, 0, "hotspot", .site = "shop.Cart.price Cart.java:12",
                   .says = {"roughly Cart.java:12"}, .omits = "Tax");
}

TEST(the_users_method_is_blamed_also_if_it_was_inlined_into_a_library)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    add_thread(app, 101, "main");
    add_span(
        app, 50,
        "shop.Tax.rate Tax.java:7 inlined < org.apache.Valve.invoke Valve.java:9 guessed" WORKER);
    assert_finding(app, 0, "hotspot", .site = "shop.Tax.rate Tax.java:7");
}

TEST_EACH(the_compiler_is_no_hot_spot_and_its_waits_do_not_count, 2)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    unsigned compiling = _i ? 80 : 20;
    add_thread(app, 101, "main");
    add_span(app, 100, PRICE);
    add_thread(app, 102, "C2 CompilerThread0");
    add_span(app, compiling, "PhaseChaitin::Split() in libjvm.so" VM_THREAD);
    add_span(app, 100 - compiling, "pthread_cond_wait in libc.so.6" VM_THREAD, .wait = "condition");
    assert_findings(app, _i ? "Hot spot, Compiling" : "Hot spot");
    assert_finding(app, 0, "hotspot", .site = "shop.Cart.price Cart.java:12",
                   .share = 100.0 / (100 + compiling));
}

TEST_EACH(safepoints_are_found_only_if_they_take_a_share, 2)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    unsigned stopped = _i ? 40 : 3;
    add_thread(app, 101, "main");
    add_span(app, 100, PRICE);
    add_thread(app, 102, "VM Thread");
    add_span(app, stopped, "SafepointSynchronize::begin() in libjvm.so" VM_THREAD, .wait = "sleep",
             .collection = COLLECTION_SAFEPOINT);
    add_span(app, 100 - stopped, "pthread_cond_wait in libc.so.6" VM_THREAD, .wait = "condition");
    assert_no_finding(app, "Garbage collection");
    if (_i)
        assert_finding(app, 0, "safepoint", .share = 0.4,
                       .says = {"the last thread to stop", "runs on in shop.Cart.price"});
    else
        assert_no_finding(app, "Safepoints");
}

TEST_EACH(idle_executors_are_idle_unless_more_may_be_waiting, 3)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    add_thread(app, 101, "pool-1-thread-1");
    add_span(app, 10, IDLE_WORKER, .wait = "condition", .asleep = 60);
    add_thread(app, 102, _i == 1 ? "main" : "Common-Cleaner");
    add_span(app, 10, _i == 1 ? PARKED " < " PRICE : PARKED, .wait = "condition", .asleep = 60);
    if (_i == 2)
        profile_add_note(app->profile, VIRTUAL_THREADS_NOTE);
    assert_findings(app, _i ? "Cannot tell" : "Idle");
}

TEST_EACH(a_worker_that_awaits_an_unstarted_task_hangs_unless_another_is_at_work, 3)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    add_thread(app, 101, "pool-1-thread-1");
    add_span(app, 10, PARKED " < shop.Cart.order Cart.java:20" WORKER, .wait = "future",
             .function = "Future.get", .object = "task", .asleep = 60);
    add_thread(app, 102, "pool-2-thread-1");
    add_span(app, 10, _i ? PARKED " < shop.Cart.retry Cart.java:30" WORKER : IDLE_WORKER,
             .wait = _i == 2 ? "future"
                     : _i    ? "sleep"
                             : "condition",
             .asleep = 60);
    if (_i)
        assert_no_finding(app, "Hang");
    else
        assert_finding(app, 0, "hang", .site = "shop.Cart.order Cart.java:20");
}

TEST(a_java_lock_whose_owner_could_not_be_read_is_no_hang)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    add_thread(app, 101, "main");
    add_span(app, 10, PARKED " < " PRICE, .wait = "lock", .function = "ReentrantLock",
             .asleep = 60);
    assert_no_finding(app, "Hang");
}

TEST_EACH(a_loop_that_never_comes_round_is_a_stall_only_in_a_server, 3)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    add_thread(app, 100, "node");
    add_span(app, 1, "price shop.js:4" IN_LOOP);
    add_span(app, 98, "price shop.js:4" IN_LOOP, .is_in_same_turn = true);
    add_span(app, 1, "price shop.js:4" IN_LOOP, .is_in_same_turn = _i != 1);
    if (_i < 2)
        add_channel(app, CHANNEL_LISTENER, "127.0.0.1:80");
    assert_finding(app, 0, _i ? "hotspot" : "stall", .site = "price shop.js:4");
}

TEST_EACH(libuvs_pool_is_full_only_in_node_and_if_no_thread_is_free, 3)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    if (_i < 2) {
        add_thread(app, 100, "node");
        add_span(app, 20, "epoll_pwait in libc.so.6" IN_LOOP, .wait = "poll");
    }
    for (pid_t tid = 101; tid <= 104; tid++) {
        add_thread(app, tid, "node");
        if (_i == 1 && tid == 104)
            add_span(app, 20, "pthread_cond_wait in libc.so.6" IN_POOL, .wait = "condition");
        else
            add_span(app, 20, "deflate in /opt/node" IN_POOL);
    }
    if (_i)
        assert_no_finding(app, "Full pool");
    else
        assert_finding(app, 0, "contention", .says = {"all 4 threads", "mostly in deflate"});
}

TEST(a_poll_under_javascript_is_a_synchronous_call)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    add_thread(app, 100, "node");
    for (int i = 0; i < 5; i++) {
        add_span(app, 9, "epoll_pwait in libc.so.6 < resize shop.js:8" IN_LOOP, .wait = "poll");
        add_span(app, 1, "resize shop.js:9" IN_LOOP);
    }
    assert_finding(app, 0, "blocked", .says = {"resize, shop.js:8"});
}

TEST_EACH(a_little_work_in_a_vm_is_no_hot_spot, 2)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    add_thread(app, 101, "pool-1-thread-1");
    for (int i = 0; i < 10; i++) {
        add_span(app, _i ? 5 : 1, PRICE WORKER);
        add_span(app, 19, IDLE_WORKER, .wait = "condition");
    }
    assert_finding(app, 0, _i ? "hotspot" : "idle");
}
