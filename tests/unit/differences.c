/* Comparing two profiles, function by function. */
#include "analysis/difference.h"
#include "profile/heap_snapshot.h"
#include "support/profile_builder.h"
#include "support/suites.h"

/* Adds a thread that parses and then prints, each for so many snapshots. */
static void add_parser(ProfileBuilder *app, pid_t tid, unsigned parsing, unsigned printing)
{
    add_thread(app, tid, "parser");
    add_span(app, parsing, "parse a.c:1 < main main.c:5");
    add_span(app, printing, "print a.c:9 < main main.c:6");
}

static ProfileBuilder *run_of(Origin origin, unsigned parsing, unsigned printing)
{
    ProfileBuilder *app = builder_new(origin);
    app->profile->target_ended = origin == ORIGIN_LAUNCHED;
    add_parser(app, 100, parsing, printing);
    return app;
}

static Difference *compare(ProfileBuilder *before, ProfileBuilder *after)
{
    return difference_new(build_report(before), build_report(after));
}

/* The functions whose change is significant, in the order of the report. */
static const char *significant(const Difference *difference)
{
    GString *text = g_string_new(NULL);
    for (unsigned i = 0; i < difference->changes->len; i++) {
        const Change *change = &g_array_index(difference->changes, Change, i);
        if (change_is_significant(change))
            append_item(text, " ", "%s", change->name);
    }
    return keep_text(text);
}

static Change change_in(const Difference *difference, const char *name)
{
    for (unsigned i = 0; i < difference->changes->len; i++)
        if (g_str_equal(g_array_index(difference->changes, Change, i).name, name))
            return g_array_index(difference->changes, Change, i);
    ck_abort_msg("%s has no row", name);
    return (Change){0};
}

TEST(profiles_of_unequal_length_are_compared_by_share)
{
    g_autoptr(ProfileBuilder) before = run_of(ORIGIN_ATTACHED, 30, 70);
    g_autoptr(ProfileBuilder) after = run_of(ORIGIN_ATTACHED, 300, 700);
    g_autoptr(Difference) difference = compare(before, after);
    ck_assert(!difference->is_absolute);
    ck_assert_double_eq(change_in(difference, "parse").before, 0.3);
    ck_assert_double_eq(change_in(difference, "parse").after, 0.3);
    ck_assert_str_eq(significant(difference), "");
}

TEST(the_margin_of_a_change_is_newcombes)
{
    /* Newcombe's 95% interval for 56/70 - 48/80 = 0.2 starts at 0.0524. */
    g_autoptr(ProfileBuilder) before = run_of(ORIGIN_ATTACHED, 48, 32);
    g_autoptr(ProfileBuilder) after = run_of(ORIGIN_ATTACHED, 56, 14);
    g_autoptr(Difference) difference = compare(before, after);
    ck_assert_double_eq_tol(change_in(difference, "parse").self_change, 0.2, 1e-9);
    ck_assert_double_eq_tol(change_in(difference, "parse").margin, 0.2 - 0.0524, 0.0001);
    ck_assert_double_eq_tol(change_in(difference, "print").margin, 0.2 - 0.0524, 0.0001);
}

TEST_EACH(a_small_change_is_significant_only_with_many_samples, 2)
{
    unsigned scale = _i ? 100 : 1;
    g_autoptr(ProfileBuilder) before = run_of(ORIGIN_ATTACHED, 50 * scale, 50 * scale);
    g_autoptr(ProfileBuilder) after = run_of(ORIGIN_ATTACHED, 55 * scale, 45 * scale);
    g_autoptr(Difference) difference = compare(before, after);
    Change change = change_in(difference, "parse");
    ck_assert_int_eq(change_is_significant(&change), scale > 1);
}

TEST(threads_that_move_together_do_not_narrow_the_margin)
{
    g_autoptr(ProfileBuilder) before = run_of(ORIGIN_ATTACHED, 50, 50);
    g_autoptr(ProfileBuilder) after = run_of(ORIGIN_ATTACHED, 60, 40);
    for (pid_t tid = 101; tid < 108; tid++) {
        add_parser(before, tid, 50, 50);
        add_parser(after, tid, 60, 40);
    }
    g_autoptr(Difference) difference = compare(before, after);
    ck_assert_double_eq(change_in(difference, "parse").before, 4);
    ck_assert_str_eq(significant(difference), "");
}

TEST(a_change_under_1_percent_of_the_whole_is_never_significant)
{
    g_autoptr(ProfileBuilder) before = run_of(ORIGIN_ATTACHED, 0, 10000);
    g_autoptr(ProfileBuilder) after = run_of(ORIGIN_ATTACHED, 90, 9910);
    g_autoptr(Difference) difference = compare(before, after);
    ck_assert_str_eq(significant(difference), "");
}

TEST(whole_runs_are_compared_by_time_with_the_function_that_changed_first)
{
    g_autoptr(ProfileBuilder) before = run_of(ORIGIN_LAUNCHED, 100, 100);
    g_autoptr(ProfileBuilder) after = run_of(ORIGIN_LAUNCHED, 300, 100);
    g_autoptr(Difference) difference = compare(before, after);
    ck_assert(difference->is_absolute);
    ck_assert_double_eq(change_in(difference, "parse").before, 1e9);
    ck_assert_double_eq(change_in(difference, "parse").after, 3e9);
    ck_assert_str_eq(significant(difference), "parse main");
}

TEST(a_run_that_was_cut_short_is_compared_by_share)
{
    g_autoptr(ProfileBuilder) before = run_of(ORIGIN_LAUNCHED, 100, 100);
    g_autoptr(ProfileBuilder) after = run_of(ORIGIN_LAUNCHED, 50, 50);
    after->profile->target_ended = false;
    g_autoptr(Difference) difference = compare(before, after);
    ck_assert(!difference->is_absolute);
    ck_assert_str_eq(significant(difference), "");
}

TEST(functions_are_matched_by_name_and_recursion_counts_once)
{
    g_autoptr(ProfileBuilder) before = run_of(ORIGIN_ATTACHED, 100, 0);
    g_autoptr(ProfileBuilder) after = run_of(ORIGIN_ATTACHED, 0, 0);
    add_span(after, 100, "parse b.c:7 in /opt/new < parse b.c:8 in /opt/new < main in /opt/new");
    g_autoptr(Difference) difference = compare(before, after);
    ck_assert_uint_eq(difference->changes->len, 2);
    ck_assert_str_eq(significant(difference), "");
}

TEST(a_thread_that_woke_in_only_one_profile_is_not_a_change)
{
    g_autoptr(ProfileBuilder) before = run_of(ORIGIN_ATTACHED, 100, 0);
    add_thread(before, 101, "timer");
    add_span(before, 100, "tick timer.c:4", .wait = "sleep");
    g_autoptr(ProfileBuilder) after = run_of(ORIGIN_ATTACHED, 100, 0);
    add_thread(after, 101, "timer");
    add_span(after, 99, "tick timer.c:4", .wait = "sleep");
    add_span(after, 1, "tick timer.c:5");
    g_autoptr(Difference) difference = compare(before, after);
    ck_assert_double_eq(change_in(difference, "tick").before, 1);
    ck_assert_str_eq(significant(difference), "");
}

TEST(heap_snapshots_are_compared_to_the_byte)
{
    g_autoptr(ProfileBuilder) before = builder_new(ORIGIN_HEAP_SNAPSHOT);
    heap_snapshot_add_type(before->profile, "Buffer", 10, 1000000);
    heap_snapshot_add_type(before->profile, "Order", 5, 200);
    g_autoptr(ProfileBuilder) after = builder_new(ORIGIN_HEAP_SNAPSHOT);
    heap_snapshot_add_type(after->profile, "Buffer", 10, 1000000);
    heap_snapshot_add_type(after->profile, "Order", 6, 240);
    g_autoptr(Difference) difference = compare(before, after);
    ck_assert_str_eq(significant(difference), "Order");
    ck_assert_double_eq(change_in(difference, "Order").self_change, 40);
    ck_assert_int_eq(change_in(difference, "Order").count_change, 1);
}

TEST(time_allocations_and_heaps_cannot_be_compared_with_each_other)
{
    g_autoptr(ProfileBuilder) time = run_of(ORIGIN_ATTACHED, 1, 1);
    g_autoptr(ProfileBuilder) folded = builder_new(ORIGIN_FOLDED);
    g_autoptr(ProfileBuilder) heap = builder_new(ORIGIN_HEAP_SNAPSHOT);
    g_autoptr(ProfileBuilder) allocations = run_of(ORIGIN_ATTACHED, 0, 0);
    add_allocations(allocations, 1, 64, "grow a.c:1");
    ck_assert(difference_is_possible(time->profile, folded->profile));
    ck_assert(!difference_is_possible(time->profile, allocations->profile));
    ck_assert(!difference_is_possible(allocations->profile, heap->profile));
}
