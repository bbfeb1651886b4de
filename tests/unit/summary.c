/* The call summary: each function's total, self and running time. */
#include "analysis/summary.h"
#include "support/profile_builder.h"
#include "support/suites.h"

/* As "main 10/0/7, ...", with the total, self and running samples. */
static const char *rows_as_text(const GPtrArray *rows)
{
    GString *text = g_string_new(NULL);
    for (unsigned i = 0; i < rows->len; i++) {
        const FunctionCost *cost = rows->pdata[i];
        append_item(text, ", ", "%s %d/%d/%d", cost->function->name, (int)cost->total.samples,
                    (int)cost->self.samples, (int)cost->running.samples);
    }
    return keep_text(text);
}

static Summary *summarize(ProfileBuilder *app, SummaryFlags flags)
{
    return summary_new(build_report(app)->tallies, flags);
}

static const char *summary_of(ProfileBuilder *app, SummaryFlags flags)
{
    g_autoptr(Summary) summary = summarize(app, flags);
    return rows_as_text(summary->functions);
}

static const char *picked_rows(ProfileBuilder *app, unsigned max_rows)
{
    g_autoptr(Summary) summary = summarize(app, SUMMARY_EVERY_FRAME);
    g_autoptr(GPtrArray) rows = summary_pick_rows(summary, max_rows);
    return rows_as_text(rows);
}

static ProfileBuilder *one_thread(void)
{
    ProfileBuilder *app = builder_new(ORIGIN_ATTACHED);
    add_thread(app, 100, "main");
    return app;
}

TEST(total_time_includes_callees_and_self_time_does_not)
{
    g_autoptr(ProfileBuilder) app = one_thread();
    add_span(app, 6, "scan lex.c:4 < parse parse.c:8 < main main.c:5");
    add_span(app, 3, "parse parse.c:9 < main main.c:5");
    add_span(app, 1, "main main.c:6");
    ck_assert_str_eq(summary_of(app, 0), "main 10/1/10, parse 9/3/9, scan 6/6/6");
}

TEST(waiting_counts_in_the_total_but_not_as_running)
{
    g_autoptr(ProfileBuilder) app = one_thread();
    add_span(app, 7, "load db.c:9 < main main.c:5", .wait = "file");
    add_span(app, 3, "sort db.c:20 < main main.c:6");
    ck_assert_str_eq(summary_of(app, 0), "main 10/0/3, load 7/7/0, sort 3/3/3");
    ck_assert_str_eq(summary_of(app, SUMMARY_RUNNING_ONLY), "main 3/0/3, sort 3/3/3");
}

TEST(recursion_counts_once_in_a_sample)
{
    g_autoptr(ProfileBuilder) app = one_thread();
    add_span(app, 4, "even a.c:2 < odd a.c:8 < even a.c:3 < odd a.c:8 < main main.c:5");
    ck_assert_str_eq(summary_of(app, 0), "main 4/0/4, odd 4/0/4, even 4/4/4");
}

TEST(an_inlined_function_has_one_row_with_its_real_calls)
{
    g_autoptr(ProfileBuilder) app = one_thread();
    add_span(app, 5, "hash map.h:3 inlined < insert map.c:9 < main main.c:5");
    add_span(app, 2, "hash map.h:3 < main main.c:6");
    ck_assert_str_eq(summary_of(app, 0), "main 7/0/7, hash 7/7/7, insert 5/0/5");
}

TEST(static_functions_of_one_name_have_a_row_each)
{
    g_autoptr(ProfileBuilder) app = one_thread();
    add_span(app, 5, "init net.c:3");
    add_span(app, 2, "init disk.c:3");
    ck_assert_str_eq(summary_of(app, 0), "init 5/5/5, init 2/2/2");
}

TEST(the_samples_of_all_threads_add_up)
{
    g_autoptr(ProfileBuilder) app = one_thread();
    add_span(app, 4, "work a.c:1");
    add_thread(app, 101, "helper");
    add_span(app, 3, "work a.c:1");
    ck_assert_str_eq(summary_of(app, 0), "work 7/7/7");
}

TEST(rows_are_ordered_by_weight_and_not_by_samples)
{
    g_autoptr(ProfileBuilder) app = one_thread();
    add_span(app, 8, "often a.c:1");
    add_span(app, 2, "seldom a.c:9", .weight = 120 * NS_PER_MS);
    g_autoptr(Summary) summary = summarize(app, 0);
    const FunctionCost *first = summary->functions->pdata[0];
    ck_assert_str_eq(rows_as_text(summary->functions), "seldom 2/2/2, often 8/8/8");
    ck_assert_int_eq(first->total.weight, 240 * NS_PER_MS);
    ck_assert_double_eq(amount_share(first->total, summary->all), 0.75);
}

TEST(rows_of_equal_weight_are_ordered_by_depth_and_then_by_name)
{
    g_autoptr(ProfileBuilder) app = one_thread();
    add_span(app, 2, "b a.c:1 < z a.c:5");
    add_span(app, 2, "a a.c:9 < y a.c:13");
    ck_assert_str_eq(summary_of(app, 0), "y 2/0/2, z 2/0/2, a 2/2/2, b 2/2/2");
}

TEST(a_sample_with_no_stack_is_in_the_whole_and_in_no_row)
{
    g_autoptr(ProfileBuilder) app = one_thread();
    add_span(app, 3, "work a.c:1");
    add_span(app, 2, NULL, .wait = "kernel", .state = THREAD_DISK);
    g_autoptr(Summary) summary = summarize(app, SUMMARY_FILTERED_FRAMES);
    ck_assert_str_eq(rows_as_text(summary->functions), "work 3/3/3");
    ck_assert_uint_eq(summary->all.samples, 5);
    ck_assert_uint_eq(summary->running.samples, 3);
}

TEST(with_filtered_frames_self_time_goes_to_the_library_function_that_was_called)
{
    g_autoptr(ProfileBuilder) app = one_thread();
    add_span(app, 2, "_int_malloc in libc.so.6 < malloc in libc.so.6 < main main.c:5 < _start");
    ck_assert_str_eq(summary_of(app, SUMMARY_FILTERED_FRAMES), "main 2/0/2, malloc 2/2/2");
    ck_assert_str_eq(summary_of(app, SUMMARY_EVERY_FRAME),
                     "_start 2/0/2, main 2/0/2, malloc 2/0/2, _int_malloc 2/2/2");
}

TEST(a_summary_of_allocations_counts_them_and_is_ordered_by_bytes)
{
    g_autoptr(ProfileBuilder) app = one_thread();
    add_allocations(app, 500, 8000, "small a.c:1");
    add_allocations(app, 2, 64000, "large a.c:9");
    ck_assert_str_eq(summary_of(app, 0), "large 2/2/2, small 500/500/500");
}

TEST(a_short_table_keeps_the_leaf_and_drops_callers_that_only_pass_time_on)
{
    g_autoptr(ProfileBuilder) app = one_thread();
    add_span(app, 9, "leaf < e < d < c < b < a < main");
    ck_assert_str_eq(picked_rows(app, 4), "d 9/0/9, e 9/0/9, leaf 9/9/9");
}

TEST(a_tiny_row_is_shown_only_if_all_the_rows_fit)
{
    g_autoptr(ProfileBuilder) app = one_thread();
    add_span(app, 998, "big");
    add_span(app, 1, "rare");
    add_span(app, 1, "scarce");
    ck_assert_str_eq(picked_rows(app, 3), "big 998/998/998, rare 1/1/1, scarce 1/1/1");
    ck_assert_str_eq(picked_rows(app, 2), "big 998/998/998");
}
