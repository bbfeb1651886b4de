/* The finding "Chain of waits": processes that wait for each other through pipes. */
#include "unit/finding_checks.h"

/* Adds a process with one thread. The test adds its spans. */
static void add_program(ProfileBuilder *app, pid_t pid, const char *name)
{
    add_process(app, pid, name);
    add_thread(app, pid, name);
}

/* Waits for 20 snapshots on a pipe of which `peer` has the other end. */
static void add_pipe_wait(ProfileBuilder *app, Flow flow, pid_t peer, bool wakes)
{
    g_autofree char *pipe = g_strdup_printf("pipe:[%d]", peer);
    add_span(app, 20, "copy io.c:9", .wait = "pipe", .object = pipe, .flow = flow,
             .holders = {{peer, 0, "peer"}}, .wakes = wakes);
}

/* cat | gzip | upload, where the first two wait to write. The test adds the spans of upload. */
static ProfileBuilder *full_pipeline(bool flows)
{
    ProfileBuilder *app = builder_new(ORIGIN_LAUNCHED);
    add_program(app, 100, "cat");
    add_pipe_wait(app, FLOW_OUT, 200, flows);
    add_program(app, 200, "gzip");
    add_pipe_wait(app, FLOW_OUT, 300, flows);
    add_program(app, 300, "upload");
    return app;
}

TEST(a_stalled_pipeline_is_followed_to_the_process_that_does_not_read)
{
    g_autoptr(ProfileBuilder) app = full_pipeline(false);
    add_span(app, 20, "retry net.c:30");
    assert_findings(app, "Chain of waits, Hot spot");
    assert_finding(app, 0, "blocked", .tids = "100 200 300", .site = "copy io.c:9",
                   .share = 2.0 / 3,
                   .says = {"100 cat, in copy, io.c:9, waits to write to 200 gzip, which waits to "
                            "write to 300 upload",
                            "300 upload is not reading: it was running in retry, net.c:30, in 20 "
                            "of 20 snapshots."});
}

TEST(a_stalled_chain_comes_before_a_larger_hot_spot)
{
    g_autoptr(ProfileBuilder) app = full_pipeline(false);
    add_span(app, 20, "retry net.c:30");
    for (pid_t tid = 301; tid <= 302; tid++) {
        add_thread(app, tid, "upload");
        add_span(app, 20, "retry net.c:30");
    }
    assert_findings(app, "Chain of waits, Hot spot");
    assert_finding(app, 0, "blocked", .share = 0.4);
}

TEST(a_chain_is_reported_once_from_its_start_whatever_the_order_of_its_ids)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_LAUNCHED);
    add_program(app, 100, "upload");
    add_span(app, 20, "retry net.c:30");
    add_program(app, 200, "gzip");
    add_pipe_wait(app, FLOW_OUT, 100, false);
    add_program(app, 300, "cat");
    add_pipe_wait(app, FLOW_OUT, 200, false);
    assert_findings(app, "Chain of waits, Hot spot");
    assert_finding(app, 0, "blocked", .says = {"300 cat, in copy, io.c:9, waits to write to 200"});
}

TEST(while_data_flows_the_slow_process_comes_before_the_chain)
{
    g_autoptr(ProfileBuilder) app = full_pipeline(true);
    add_span(app, 20, "encrypt net.c:30");
    add_thread(app, 301, "upload");
    add_span(app, 20, "encrypt net.c:30");
    assert_findings(app, "Hot spot, Chain of waits");
    assert_finding(app, 1, "blocked", .says = {"300 upload is not reading fast enough"});
}

TEST(a_reader_is_followed_to_the_process_that_does_not_write)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_LAUNCHED);
    add_program(app, 100, "wc");
    add_pipe_wait(app, FLOW_IN, 200, false);
    add_program(app, 200, "sort");
    add_span(app, 20, "merge sort.c:30");
    assert_finding(app, 0, "blocked", .tids = "100 200",
                   .says = {"waits to read from 200 sort", "200 sort is not writing: it was"});
}

TEST(processes_that_wait_for_each_other_are_one_ring)
{
    g_autoptr(ProfileBuilder) app = full_pipeline(false);
    add_pipe_wait(app, FLOW_OUT, 100, false);
    assert_findings(app, "Chain of waits");
    assert_finding(app, 0, "blocked", .tids = "100 200 300", .share = 1, .says = {"in a ring"});
}

TEST(a_chain_into_a_ring_is_reported_from_outside_it)
{
    g_autoptr(ProfileBuilder) app = full_pipeline(false);
    add_pipe_wait(app, FLOW_OUT, 100, false);
    add_program(app, 400, "feed");
    add_pipe_wait(app, FLOW_OUT, 200, false);
    assert_findings(app, "Chain of waits");
    assert_finding(app, 0, "blocked", .tids = "100 200 300 400", .share = 1,
                   .says = {"400 feed", "in a ring"});
}

TEST(a_shell_that_keeps_the_pipe_open_is_passed_over_for_its_child)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_LAUNCHED);
    add_program(app, 100, "wc");
    add_span(app, 20, "count wc.c:9", .wait = "pipe", .object = "pipe:[7]", .flow = FLOW_IN,
             .holders = {{200, 0, "sh"}, {300, 0, "sort"}});
    add_program(app, 200, "sh");
    add_span(app, 20, "run sh.c:4", .wait = "child");
    add_program(app, 300, "sort");
    add_span(app, 20, "merge sort.c:30");
    assert_finding(app, 0, "blocked", .tids = "100 300", .says = {"300 sort is not writing"});
}

TEST(a_chain_goes_on_through_the_peers_thread_that_waits_in_the_same_way)
{
    g_autoptr(ProfileBuilder) app = full_pipeline(false);
    add_span(app, 20, "main main.c:9", .wait = "signal");
    add_thread(app, 301, "sender");
    add_pipe_wait(app, FLOW_OUT, 400, false);
    add_program(app, 400, "ssh");
    add_span(app, 20, "encrypt net.c:30");
    assert_finding(app, 0, "blocked", .tids = "100 200 301 400");
}

TEST(a_long_chain_is_shortened_and_still_names_its_end)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_LAUNCHED);
    for (pid_t pid = 100; pid < 112; pid++) {
        add_program(app, pid, "cat");
        add_pipe_wait(app, FLOW_OUT, pid + 1, false);
    }
    add_program(app, 112, "upload");
    add_span(app, 20, "retry net.c:30");
    assert_findings(app, "Chain of waits, Hot spot");
    assert_finding(app, 0, "blocked", .omits = "110 cat",
                   .says = {"108 cat, and so on, to one that waits to write to 112 upload"});
}

TEST_EACH(a_link_needs_a_wait_in_half_of_the_snapshots, 2)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_LAUNCHED);
    add_program(app, 100, "cat");
    add_span(app, 20 + _i, "work a.c:1");
    add_pipe_wait(app, FLOW_OUT, 200, false);
    add_program(app, 200, "gzip");
    add_span(app, 40 + _i, "work a.c:1");
    assert_findings(app, _i ? "Hot spot, Blocked" : "Hot spot, Chain of waits");
}

TEST(a_pipe_to_a_process_that_was_not_sampled_is_no_chain)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    add_program(app, 100, "cat");
    add_pipe_wait(app, FLOW_OUT, 900, false);
    assert_findings(app, "Blocked");
    assert_finding(app, 0, "blocked", .says = {"other end in 900 peer", "`stackshot -p 900`"});
}

TEST(a_pipe_within_one_process_is_no_chain)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    add_program(app, 100, "app");
    add_pipe_wait(app, FLOW_OUT, 100, false);
    assert_findings(app, "Blocked");
    assert_finding(app, 0, "blocked", .says = {"its own process"}, .omits = "stackshot -p");
}
