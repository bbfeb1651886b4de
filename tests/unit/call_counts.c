/* Counted calls: the time of each, and the finding "Counting". */
#include "analysis/calls.h"
#include "unit/finding_checks.h"

#define ENTRY "tick tick.c:3"
#define IN_TICK "tick tick.c:5 < main main.c:5"
#define AT_BREAKPOINT ENTRY " < main main.c:5"

/* tick is called 1,000 times. */
static ProfileBuilder *counting_tick(void)
{
    ProfileBuilder *app = builder_new(ORIGIN_LAUNCHED);
    add_call_count(app, ENTRY, 1000);
    add_thread(app, 100, "main");
    return app;
}

/* As "1,000 calls of 400 µs". */
static const char *cost_as_text(ProfileBuilder *app)
{
    g_autoptr(GArray) costs = profile_call_costs(build_profile(app));
    GString *text = g_string_new(NULL);
    for (unsigned i = 0; i < costs->len; i++) {
        g_autofree char *count = call_count_text(&g_array_index(costs, CallCost, i));
        g_autofree char *time = call_time_text(&g_array_index(costs, CallCost, i));
        append_item(text, ", ", "%s calls of %s", count, time);
    }
    return keep_text(text);
}

TEST(the_time_of_a_call_includes_its_callees_and_its_waits)
{
    g_autoptr(ProfileBuilder) app = counting_tick();
    add_span(app, 20, IN_TICK);
    add_span(app, 10, "save db.c:9 < " IN_TICK, .wait = "file");
    add_span(app, 70, "main main.c:6");
    ck_assert_str_eq(cost_as_text(app), "1,000 calls of 300 µs");
}

TEST(the_time_of_a_call_leaves_out_the_breakpoint_and_inlined_copies)
{
    g_autoptr(ProfileBuilder) app = counting_tick();
    add_span(app, 40, IN_TICK);
    add_span(app, 30, AT_BREAKPOINT);
    add_span(app, 30, "tick tick.c:5 inlined < main main.c:6");
    ck_assert_str_eq(cost_as_text(app), "1,000 calls of 400 µs");
}

TEST(the_time_of_a_call_is_scaled_to_the_period_in_which_calls_were_counted)
{
    g_autoptr(ProfileBuilder) app = counting_tick();
    add_span(app, 40, IN_TICK);
    app->profile->duration_ns = 392 * NS_PER_MS;
    ck_assert_str_eq(cost_as_text(app), "1,000 calls of 392 µs");
}

TEST(a_time_from_few_samples_is_marked_as_rough)
{
    g_autoptr(ProfileBuilder) app = counting_tick();
    add_span(app, 29, IN_TICK);
    ck_assert_str_eq(cost_as_text(app), "1,000 calls of ~290 µs");
}

TEST(a_function_that_no_sample_found_has_no_time)
{
    g_autoptr(ProfileBuilder) app = counting_tick();
    add_span(app, 50, "main main.c:6");
    ck_assert_str_eq(cost_as_text(app), "1,000 calls of -");
}

TEST(copies_of_a_function_add_up_and_one_partial_count_makes_the_sum_partial)
{
    g_autoptr(ProfileBuilder) app = counting_tick();
    add_call_count(app, "tick tick.c:4", 3000, .is_partial = true);
    add_span(app, 40, IN_TICK);
    ck_assert_str_eq(cost_as_text(app), "≥4,000 calls of 100 µs");
}

TEST(time_at_the_breakpoint_is_reported_as_overhead_and_not_as_a_hot_spot)
{
    g_autoptr(ProfileBuilder) app = counting_tick();
    add_span(app, 60, AT_BREAKPOINT);
    add_span(app, 40, "work a.c:1 < main main.c:6");
    assert_findings(app, "Counting, Hot spot");
    assert_finding(app, 0, "counting", .share = 0.6, .site = ENTRY, .says = {"without --calls"});
    assert_finding(app, 1, "hotspot", .share = 0.4, .site = "work a.c:1");
}

TEST(overhead_that_is_too_small_to_report_is_still_not_a_hot_spot)
{
    g_autoptr(ProfileBuilder) app = counting_tick();
    add_span(app, 9, AT_BREAKPOINT);
    add_span(app, 91, "load db.c:9 < main main.c:6", .wait = "file");
    assert_findings(app, "Blocked");
}

TEST(time_inside_a_counted_function_is_not_overhead)
{
    g_autoptr(ProfileBuilder) app = counting_tick();
    add_span(app, 100, IN_TICK);
    assert_findings(app, "Hot spot");
}
