/* The finding "Busy polling". */
#include "unit/finding_checks.h"

#define POLL "poll in libc.so.6 < pump loop.c:14 < main main.c:5"

/* One thread that polls and finds nothing, works, and waits, each for so many snapshots. */
static ProfileBuilder *event_loop(unsigned polling, unsigned working, unsigned waiting)
{
    ProfileBuilder *app = builder_new(ORIGIN_ATTACHED);
    add_thread(app, 100, "main");
    add_span(app, polling, POLL, .syscall = "poll", .is_empty_poll = true);
    add_span(app, working, "handle loop.c:40 < main main.c:6");
    add_span(app, waiting, POLL, .wait = "poll", .syscall = "poll");
    return app;
}

TEST(spinning_on_an_empty_poll_is_busy_polling_and_not_a_hot_spot)
{
    g_autoptr(ProfileBuilder) app = event_loop(98, 2, 0);
    assert_findings(app, "Busy polling");
    assert_finding(
        app, 0, "blocked", .tids = "100", .site = "pump loop.c:14", .share = 0.98,
        .says = {"pump, loop.c:14, via poll: running in system call poll", "let it block"});
}

TEST(a_poll_that_finds_work_is_a_hot_spot)
{
    g_autoptr(ProfileBuilder) app = event_loop(0, 0, 0);
    add_span(app, 100, POLL, .syscall = "poll");
    assert_findings(app, "Hot spot");
}

TEST(empty_polls_must_take_30_percent_of_their_thread)
{
    g_autoptr(ProfileBuilder) enough = event_loop(30, 70, 0);
    assert_findings(enough, "Hot spot, Busy polling");
    g_autoptr(ProfileBuilder) too_few = event_loop(29, 71, 0);
    assert_no_finding(too_few, "Busy polling");
}

TEST(a_thread_that_blocks_for_over_a_fifth_of_its_time_is_not_spinning)
{
    g_autoptr(ProfileBuilder) spinning = event_loop(80, 0, 20);
    assert_findings(spinning, "Busy polling");
    g_autoptr(ProfileBuilder) blocking = event_loop(79, 0, 21);
    assert_no_finding(blocking, "Busy polling");
}

TEST(two_empty_polls_are_too_few)
{
    g_autoptr(ProfileBuilder) app = event_loop(2, 0, 0);
    assert_findings(app, "Too few samples");
}

TEST(one_spinning_thread_is_found_among_many_that_work)
{
    g_autoptr(ProfileBuilder) app = event_loop(20, 0, 0);
    for (pid_t tid = 101; tid < 120; tid++) {
        add_thread(app, tid, "worker");
        add_span(app, 20, "work a.c:1");
    }
    assert_findings(app, "Hot spot, Busy polling");
    assert_finding(app, 1, "blocked", .tids = "100", .share = 0.05);
}
