/* The advice for when the samples show too little, and what holds for all findings. */
#include "unit/finding_checks.h"

/* One thread that is on another line of main in every snapshot. */
static ProfileBuilder *scattered(Origin origin, unsigned snapshots)
{
    ProfileBuilder *app = builder_new(origin);
    add_thread(app, 100, "main");
    for (unsigned line = 1; line <= snapshots; line++) {
        g_autofree char *stack = g_strdup_printf("main main.c:%u", line);
        add_span(app, 1, stack);
    }
    return app;
}

static const struct {
    Origin origin;
    const char *advice;
} ways_to_take_more[] = {
    {ORIGIN_ATTACHED, "`stackshot -p 100 -d 10`"},
    {ORIGIN_LAUNCHED, "`stackshot run -r 1000`"},
    {ORIGIN_FOLDED, "Take more."},
};

TEST_EACH(the_way_to_take_more_samples_suits_how_they_were_taken, G_N_ELEMENTS(ways_to_take_more))
{
    g_autoptr(ProfileBuilder) app = scattered(ways_to_take_more[_i].origin, 5);
    assert_findings(app, "Too few samples");
    assert_finding(app, 0, "few_samples", .tids = "", .site = "none", .snapshots = "",
                   .says = {"5 snapshots", ways_to_take_more[_i].advice});
}

TEST(a_filter_that_leaves_too_few_samples_is_blamed_for_it)
{
    g_autoptr(ProfileBuilder) app = scattered(ORIGIN_ATTACHED, 100);
    app->options.filter.state = ONLY_WAITING;
    add_span(app, 1, "save db.c:9", .wait = "file");
    assert_findings(app, "Too few samples");
    assert_finding(app, 0, "few_samples", .says = {"1 snapshot can", "filter out less"});
}

TEST_EACH(a_finding_from_under_ten_snapshots_is_followed_by_a_warning, 2)
{
    g_autoptr(ProfileBuilder) app = scattered(ORIGIN_ATTACHED, 0);
    add_span(app, 10 - _i, "spin work.c:12");
    assert_findings(app, _i ? "Hot spot, Too few samples" : "Hot spot");
}

TEST(it_takes_a_hundred_snapshots_to_say_that_nothing_stands_out)
{
    g_autoptr(ProfileBuilder) too_few = scattered(ORIGIN_ATTACHED, 99);
    assert_findings(too_few, "Too few samples");
    g_autoptr(ProfileBuilder) enough = scattered(ORIGIN_ATTACHED, 100);
    assert_findings(enough, "Nothing stands out");
    assert_finding(enough, 0, "spread", .says = {"--tree"});
}

TEST(a_main_with_no_lines_is_named_but_is_no_hot_spot)
{
    g_autoptr(ProfileBuilder) app = scattered(ORIGIN_ATTACHED, 0);
    add_span(app, 20, "main");
    assert_findings(app, "One function");
    assert_finding(app, 0, "spread", .site = "main", .share = 1,
                   .says = {"with debug information"});
}

TEST(only_the_five_most_important_findings_are_kept)
{
    g_autoptr(ProfileBuilder) app = scattered(ORIGIN_ATTACHED, 0);
    add_span(app, 15, "a a.c:1", .wait = "file");
    add_span(app, 14, "b a.c:2", .wait = "file");
    add_span(app, 17, "c a.c:3", .wait = "sleep");
    add_span(app, 13, "d a.c:4", .wait = "file");
    add_span(app, 11, "e a.c:5", .wait = "mutex");
    add_span(app, 30, "f a.c:6");
    assert_findings(app, "Contention, Hot spot, Sleep, Blocked, Blocked");
    assert_finding(app, 4, "blocked", .site = "b a.c:2");
}

TEST(a_finding_points_only_to_those_of_its_snapshots_that_are_printed)
{
    g_autoptr(ProfileBuilder) app = scattered(ORIGIN_ATTACHED, 4);
    add_span(app, 6, "save db.c:9", .wait = "file");
    add_span(app, 2, "main main.c:5");
    assert_finding(app, 0, "blocked", .snapshots = "4-9");
    const Report *report = build_report(app);
    g_array_append_vals(report->shown, (unsigned[]){1, 4, 7, 9, 11}, 5);
    g_autoptr(GArray) shown = finding_shown_snapshots(build_findings(app)->pdata[0], report);
    ck_assert_str_eq(numbers_as_text(shown), "4 7 9");
}

static const struct {
    Origin origin;
    int64_t duration_ms;
    const char *advice, *given;
} options_given[] = {
    {ORIGIN_ATTACHED, 30000, "a higher rate", "-d"},
    {ORIGIN_LAUNCHED, 5, "Give it more work.", "-r"},
};

TEST_EACH(no_option_is_advised_that_was_given_already, G_N_ELEMENTS(options_given))
{
    g_autoptr(ProfileBuilder) app = scattered(options_given[_i].origin, 5);
    app->profile->duration_ns = options_given[_i].duration_ms * NS_PER_MS;
    assert_finding(app, 0, "few_samples", .says = {options_given[_i].advice},
                   .omits = options_given[_i].given);
}

TEST(a_process_that_ended_is_not_to_be_attached_to_again)
{
    g_autoptr(ProfileBuilder) app = scattered(ORIGIN_ATTACHED, 5);
    app->profile->target_ended = true;
    assert_finding(app, 0, "few_samples", .says = {"`stackshot run`"}, .omits = "-p");
}

TEST(the_view_that_is_shown_is_not_advised)
{
    g_autoptr(ProfileBuilder) app = scattered(ORIGIN_ATTACHED, 100);
    app->options.tree = true;
    assert_finding(app, 0, "spread", .says = {"--by module"}, .omits = "--tree");
}
