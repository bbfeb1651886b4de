/* Shares, their 95% intervals, and how they are written. */
#include "findings/context.h"
#include "support/profile_builder.h"
#include "support/suites.h"

/* Wilson score intervals, to four places. */
static const struct {
    unsigned hits, trials;
    double low, high;
} intervals[] = {
    {50, 100, 0.4038, 0.5962}, {81, 263, 0.2553, 0.3662}, {15, 148, 0.0624, 0.1605},
    {1, 29, 0.0061, 0.1718},   {0, 20, 0, 0.1611},        {10, 10, 0.7225, 1},
};

TEST_EACH(a_share_has_its_wilson_interval, G_N_ELEMENTS(intervals))
{
    double value = (double)intervals[_i].hits / intervals[_i].trials;
    Share share = share_with_interval(value, intervals[_i].trials);
    ck_assert_double_eq(share.value, value);
    ck_assert_double_eq_tol(share.low, intervals[_i].low, 0.0001);
    ck_assert_double_eq_tol(share.high, intervals[_i].high, 0.0001);
}

TEST(an_interval_holds_its_value_and_stays_between_0_and_1)
{
    for (unsigned trials = 0; trials <= 30; trials++) {
        for (int tenths = -1; tenths <= 11; tenths++) {
            Share share = share_with_interval(tenths / 10.0, trials);
            ck_assert(0 <= share.low && share.low <= share.value);
            ck_assert(share.value <= share.high && share.high <= 1);
        }
    }
}

static const struct {
    Share share;
    const char *text;
} texts[] = {
    {{0.5, 0.409, 0.591, false}, "50% of the time (40-60%)"},
    {{0.004, 0.001, 0.012, false}, "under 1% of the time (0-2%)"},
    {{0.996, 0.988, 0.999, false}, "over 99% of the time (98-100%)"},
    {{0, 0, 0.161, false}, "0% of the time (0-17%)"},
    {{1, 0.963, 1, false}, "100% of the time (96-100%)"},
    {{0.5, 0.499, 0.501, true}, "50% of the weight"},
};

TEST_EACH(rounding_neither_narrows_an_interval_nor_makes_some_into_all, G_N_ELEMENTS(texts))
{
    GString *text = g_string_new(NULL);
    append_share(text, texts[_i].share);
    const char *written = keep_text(text);
    ck_assert_str_eq(written, texts[_i].text);
}

static SpanSet *all_spans(ProfileBuilder *app)
{
    return report_spans(build_report(app), build_report(app)->active);
}

TEST(the_threads_of_one_snapshot_are_one_trial)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    add_thread(app, 101, "early");
    add_span(app, 6, "work a.c:1");
    add_thread(app, 102, "late", .start = 4);
    add_span(app, 6, "work a.c:1");
    g_autoptr(SpanSet) spans = all_spans(app);
    ck_assert_uint_eq(spans->amount.samples, 12);
    ck_assert_uint_eq(span_set_count_snapshots(spans), 10);
}

TEST(a_line_of_folded_stacks_is_as_many_trials_as_its_count)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_FOLDED);
    add_folded(app, 30, "parse < main");
    add_folded(app, 12, "print < main");
    g_autoptr(SpanSet) spans = all_spans(app);
    ck_assert_uint_eq(span_set_count_snapshots(spans), 42);
}

TEST(bytes_that_were_all_seen_have_no_margin)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_LAUNCHED);
    add_thread(app, 100, "main");
    add_allocations(app, 1, 100, "grow a.c:1");
    add_allocations(app, 1, 900, "grow a.c:1");
    g_autoptr(SpanSet) spans = all_spans(app);
    ck_assert_double_eq(span_set_margin(spans), 0);
}

TEST(the_margin_of_estimated_bytes_comes_from_the_steps_between_windows)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_LAUNCHED);
    add_thread(app, 100, "main");
    add_allocations(app, 1, 300, "grow a.c:1", .estimated = true, .time_ns = 1);
    add_allocations(app, 1, 500, "grow a.c:1", .estimated = true, .time_ns = 2);
    add_allocations(app, 1, 300, "copy a.c:9", .estimated = true, .time_ns = 2);
    g_autoptr(SpanSet) spans = all_spans(app);
    /* The windows have 300 and 800 bytes: sqrt((300² + 500² + 800²) / 2) is 700. */
    ck_assert_double_eq_tol(span_set_margin(spans), 1.96 * 700 / 1100, 1e-9);
}
