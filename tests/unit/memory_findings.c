/* The findings about bytes: "Allocation" for `alloc`, and "Largest" for `heap`. */
#include "profile/heap_snapshot.h"
#include "unit/finding_checks.h"

#define MALLOC "malloc in libc.so.6 < "
#define NEW_IN_ADD " in [class] < (wrapper alloc) New in [jit] < Cart:Add cart.cs:12 in [jit]"

static ProfileBuilder *one_thread(void)
{
    ProfileBuilder *app = builder_new(ORIGIN_LAUNCHED);
    add_thread(app, 100, "main");
    return app;
}

TEST(allocating_lines_are_ranked_by_bytes_and_not_by_count)
{
    g_autoptr(ProfileBuilder) app = one_thread();
    add_allocations(app, 50000, 1000000, "strdup in libc.so.6 < name user.c:4 < main main.c:5");
    add_allocations(app, 1200, 3000000, MALLOC "grow list.c:8 < main main.c:6");
    assert_findings(app, "Allocation, Allocation");
    assert_finding(app, 0, "allocation", .site = "grow list.c:8", .share = 0.75,
                   .text = "grow, list.c:8: 3 MB in 1,200 allocations, via malloc. That is 75% of "
                           "the bytes. Allocate less there, or reuse the memory.");
    assert_finding(app, 1, "allocation", .site = "name user.c:4", .says = {"via strdup"});
}

TEST(one_lines_allocations_add_up_over_threads)
{
    g_autoptr(ProfileBuilder) app = one_thread();
    add_allocations(app, 1, 3000, MALLOC "grow list.c:8");
    add_thread(app, 101, "worker");
    add_allocations(app, 2, 5000, MALLOC "grow list.c:8");
    assert_findings(app, "Allocation");
    assert_finding(app, 0, "allocation", .tids = "100 101", .says = {"8 kB in 3 allocations"});
}

TEST_EACH(a_line_is_reported_from_2_percent_of_the_bytes, 2)
{
    g_autoptr(ProfileBuilder) app = one_thread();
    add_allocations(app, 1, 980 + _i, MALLOC "grow list.c:8");
    add_allocations(app, 1, 20 - _i, MALLOC "name user.c:4");
    assert_findings(app, _i ? "Allocation" : "Allocation, Allocation");
}

TEST(nearly_all_the_bytes_are_not_rounded_to_all)
{
    g_autoptr(ProfileBuilder) app = one_thread();
    add_allocations(app, 1, 999, MALLOC "grow list.c:8");
    add_allocations(app, 1, 1, MALLOC "name user.c:4");
    assert_finding(app, 0, "allocation", .says = {"99% of the bytes"});
}

TEST(a_function_named_as_a_wrapper_is_passed_over_for_its_caller)
{
    g_autoptr(ProfileBuilder) app = one_thread();
    add_allocations(app, 1, 100, MALLOC "xmalloc util.c:3 < grow list.c:8 < main main.c:5");
    assert_findings(app, "Allocation");
    assert_finding(app, 0, "allocation", .site = "grow list.c:8", .says = {"via xmalloc"});
}

TEST(a_function_that_allocates_for_several_others_is_a_wrapper)
{
    g_autoptr(ProfileBuilder) app = one_thread();
    add_allocations(app, 1, 300, MALLOC "new_node util.c:3 < parse parse.c:8");
    add_allocations(app, 1, 700, MALLOC "new_node util.c:3 < copy tree.c:20");
    assert_findings(app, "Allocation, Allocation");
    assert_finding(app, 0, "allocation", .site = "copy tree.c:20", .share = 0.7);
    assert_finding(app, 1, "allocation", .site = "parse parse.c:8", .share = 0.3);
}

TEST(neither_recursion_nor_a_rare_second_caller_makes_a_wrapper)
{
    g_autoptr(ProfileBuilder) app = one_thread();
    add_allocations(app, 1, 500, MALLOC "copy tree.c:20 < save db.c:9");
    add_allocations(app, 1, 495, MALLOC "copy tree.c:20 < copy tree.c:22 < save db.c:9");
    add_allocations(app, 1, 5, MALLOC "copy tree.c:20 < undo db.c:40");
    assert_findings(app, "Allocation");
    assert_finding(app, 0, "allocation", .site = "copy tree.c:20", .share = 1);
}

TEST_EACH(a_class_is_said_to_be_all_of_a_lines_objects_only_if_it_is, 2)
{
    g_autoptr(ProfileBuilder) app = one_thread();
    add_allocations(app, 1, 100, _i ? "String" NEW_IN_ADD : "Order" NEW_IN_ADD);
    add_allocations(app, 1, 900, "Order" NEW_IN_ADD);
    assert_findings(app, "Allocation");
    assert_finding(app, 0, "allocation", .site = "Cart:Add cart.cs:12", .omits = "wrapper",
                   .says = {_i ? ", most often Order." : ", all Order."});
}

TEST(estimated_bytes_come_with_their_margin)
{
    g_autoptr(ProfileBuilder) app = one_thread();
    for (int window = 0; window < 10; window++)
        add_allocations(app, 10, 1000, MALLOC "grow list.c:8", .estimated = true);
    /* Ten equal windows have a standard error of one window, and 1.96 / 10 rounds up to 20%. */
    assert_finding(app, 0, "allocation", .says = {"about 10 kB in 100 allocations", "out by 20%"});
}

TEST(an_estimate_from_one_window_is_only_a_hint)
{
    g_autoptr(ProfileBuilder) app = one_thread();
    add_allocations(app, 10, 1000, MALLOC "grow list.c:8", .estimated = true);
    assert_finding(app, 0, "allocation", .says = {"seen too seldom"}, .omits = "out by");
}

TEST(a_line_has_only_its_share_if_the_total_is_unknown)
{
    g_autoptr(ProfileBuilder) app = one_thread();
    app->profile->total_unknown = true;
    add_allocations(app, 10, 3000, MALLOC "grow list.c:8", .estimated = true);
    add_allocations(app, 10, 1000, MALLOC "name user.c:4", .estimated = true);
    assert_finding(app, 0, "allocation", .share = 0.75,
                   .text = "grow, list.c:8: about 75% of the bytes seen, via malloc. The total is "
                           "unknown. Allocate less there, or reuse the memory.");
}

TEST(a_program_that_allocates_nothing_gets_advice)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    app->profile->unit = UNIT_BYTES;
    assert_findings(app, "No allocations");
    assert_finding(app, 0, "advice", .site = "none", .says = {"--duration"});
}

TEST(the_type_with_the_most_bytes_is_the_largest_and_its_share_is_exact)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_HEAP_SNAPSHOT);
    heap_snapshot_add_type(app->profile, "String", 90000, 12000000);
    heap_snapshot_add_type(app->profile, "Order", 1200, 48000000);
    assert_findings(app, "Largest");
    assert_finding(app, 0, "heap", .site = "Order", .share = 0.8,
                   .says = {"Order, with 48 MB in 1,200 objects.", "`stackshot diff`"});
    const Finding *finding = build_findings(app)->pdata[0];
    ck_assert_double_eq(finding->share.low, 0.8);
    ck_assert_double_eq(finding->share.high, 0.8);
}

TEST(an_empty_heap_has_no_largest_type)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_HEAP_SNAPSHOT);
    assert_findings(app, "");
}

static const struct {
    int64_t bytes; /* of 100, through opendir; the rest is split between two other calls */
    const char *says;
} calls_of_one_site[] = {{98, "allocations, via opendir."},
                         {60, "allocations, mostly via opendir."},
                         {40, "allocations. That is"}};

TEST_EACH(a_call_is_named_only_as_far_as_the_bytes_went_through_it, G_N_ELEMENTS(calls_of_one_site))
{
    g_autoptr(ProfileBuilder) app = one_thread();
    int64_t bytes = calls_of_one_site[_i].bytes;
    add_allocations(app, 1, (100 - bytes) / 2, "setlocale in libc.so.6 < 0x10");
    add_allocations(app, 1, (100 - bytes) / 2, "strdup in libc.so.6 < 0x20");
    add_allocations(app, 1, bytes, "opendir in libc.so.6 < 0x30");
    assert_finding(app, 0, "allocation", .says = {calls_of_one_site[_i].says},
                   .omits = "setlocale");
}

TEST(a_program_that_ran_to_its_end_is_not_to_be_sampled_for_longer)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_LAUNCHED);
    app->profile->unit = UNIT_BYTES;
    assert_finding(app, 0, "advice", .omits = "--duration");
}
