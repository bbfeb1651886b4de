/* The finding "Garbage collection". */
#include "unit/finding_checks.h"

#define WORK "Shop:Total shop.cs:30 in [jit]"
#define ALLOCATE "collect in mono-sgen < Cart:Add cart.cs:12 in [jit]"

/* The main thread works and then collects the young generation, each for so many snapshots. */
static ProfileBuilder *collecting(unsigned working, unsigned young)
{
    ProfileBuilder *app = builder_new(ORIGIN_ATTACHED);
    add_thread(app, 100, "main");
    add_span(app, working, WORK);
    add_span(app, young, ALLOCATE, .collection = COLLECTION_YOUNG);
    return app;
}

TEST(collections_are_charged_to_the_line_that_set_them_off_and_are_no_hot_spot)
{
    g_autoptr(ProfileBuilder) app = collecting(60, 40);
    assert_findings(app, "Garbage collection, Hot spot");
    assert_finding(app, 0, "gc", .tids = "100", .site = "Cart:Add cart.cs:12", .share = 0.4,
                   .snapshots = "60-99",
                   .says = {"stopped for 40% of the time (30-50%), most of it on the young",
                            "set off by Cart:Add, cart.cs:12",
                            "in 40 of 40 snapshots: allocate less there."});
    assert_finding(app, 1, "hotspot", .site = "Shop:Total shop.cs:30");
}

TEST(the_share_is_of_wall_clock_time_and_stopped_threads_are_not_blocked)
{
    g_autoptr(ProfileBuilder) app = collecting(60, 40);
    for (pid_t tid = 101; tid <= 103; tid++) {
        add_thread(app, tid, "worker");
        add_span(app, 60, WORK);
        add_span(app, 40, WORK, .wait = "collector");
    }
    assert_findings(app, "Garbage collection, Hot spot");
    assert_finding(app, 0, "gc", .tids = "100", .share = 0.4);
}

TEST(a_timer_thread_that_collections_stop_is_no_finding)
{
    g_autoptr(ProfileBuilder) app = collecting(80, 20);
    add_thread(app, 101, "timer");
    add_span(app, 79, "Timer:Run timer.cs:4 in [jit]", .wait = "sleep");
    add_span(app, 1, "Timer:Run timer.cs:5 in [jit]");
    add_span(app, 20, "suspend in mono-sgen < Timer:Run timer.cs:4 in [jit]", .wait = "collector");
    assert_findings(app, "Garbage collection, Hot spot");
}

TEST_EACH(collections_are_reported_from_5_percent_of_the_time, 2)
{
    g_autoptr(ProfileBuilder) app = collecting(95 + _i, 5 - _i);
    assert_findings(app, _i ? "Hot spot" : "Hot spot, Garbage collection");
}

TEST(collections_in_two_snapshots_are_too_few)
{
    g_autoptr(ProfileBuilder) app = collecting(8, 2);
    assert_no_finding(app, "Garbage collection");
}

TEST(the_costlier_generation_is_named_with_the_exact_counts)
{
    g_autoptr(ProfileBuilder) app = collecting(0, 10);
    add_span(app, 30, ALLOCATE, .collection = COLLECTION_OLD);
    app->profile->young_collections = 120;
    app->profile->old_collections = 3;
    assert_finding(app, 0, "gc", .says = {"the old generation (120 young and 3 old collections)"});
}

TEST(an_unknown_generation_is_not_named)
{
    g_autoptr(ProfileBuilder) app = collecting(0, 0);
    add_span(app, 30, ALLOCATE, .collection = COLLECTION_SOME);
    assert_finding(app, 0, "gc", .omits = "generation");
}

TEST(a_collection_that_the_program_asks_for_gets_other_advice)
{
    g_autoptr(ProfileBuilder) app = collecting(0, 0);
    add_span(app, 30, "System.GC:Collect in [jit library] < Cache:Trim cache.cs:8 in [jit]",
             .collection = COLLECTION_OLD);
    assert_finding(app, 0, "gc", .site = "Cache:Trim cache.cs:8",
                   .says = {"do not ask for it there"});
}

TEST(no_line_is_blamed_for_collections_on_the_strength_of_two_samples)
{
    g_autoptr(ProfileBuilder) app = collecting(0, 2);
    add_span(app, 2, "Cart:Copy cart.cs:40 in [jit]", .collection = COLLECTION_YOUNG);
    assert_finding(app, 0, "gc", .says = {"`stackshot alloc`"}, .omits = "set off by");
}
