/* Which samples a report counts, and which snapshots it prints. */
#include "unit/finding_checks.h"

/* 20 snapshots. main parses for 12 and then reads; the two workers compress throughout. */
static ProfileBuilder *three_threads(Filter filter)
{
    ProfileBuilder *app = builder_new(ORIGIN_ATTACHED);
    app->options.filter = filter;
    add_thread(app, 100, "main");
    add_span(app, 12, "scan lex.h:3 inlined < parse parse.c:8 < main main.c:5");
    add_span(app, 8, "__read_nocancel in libc.so.6 < main main.c:6 calls fetch", .wait = "file");
    add_thread(app, 101, "worker-1");
    add_span(app, 20, "compress zip.c:4 < work pool.c:9");
    add_thread(app, 102, "worker-2");
    add_span(app, 20, "compress zip.c:4 < work pool.c:9");
    return app;
}

/* As "100:12 101:20": each thread that is left, with the number of its samples that pass. */
static const char *counted(Filter filter)
{
    g_autoptr(ProfileBuilder) app = three_threads(filter);
    const Report *report = build_report(app);
    GString *text = g_string_new(NULL);
    for (unsigned i = 0; i < report->active->len; i++) {
        const Thread *thread = report->active->pdata[i];
        g_autoptr(SpanSet) spans = report_thread_spans(report, thread);
        append_item(text, " ", "%d:%d", thread->tid, (int)spans->amount.samples);
    }
    return keep_text(text);
}

static GArray *one_tid(unsigned tid)
{
    return g_array_append_vals(g_array_new(false, false, sizeof tid), &tid, 1);
}

TEST(no_filter_counts_every_sample)
{
    ck_assert_str_eq(counted((Filter){0}), "100:20 101:20 102:20");
}

TEST(threads_are_chosen_by_id)
{
    g_autoptr(GArray) tids = one_tid(102);
    ck_assert_str_eq(counted((Filter){.tids = tids}), "102:20");
}

TEST(threads_are_chosen_by_globs_that_match_a_whole_name)
{
    g_autoptr(GPtrArray) globs = g_ptr_array_new();
    g_ptr_array_add(globs, "mai");
    g_ptr_array_add(globs, "worker-*");
    ck_assert_str_eq(counted((Filter){.thread_globs = globs}), "101:20 102:20");
}

TEST(samples_are_chosen_by_state)
{
    ck_assert_str_eq(counted((Filter){.state = ONLY_RUNNING}), "100:12 101:20 102:20");
    ck_assert_str_eq(counted((Filter){.state = ONLY_WAITING}), "100:8");
}

static const struct {
    const char *pattern, *counted;
} focuses[] = {
    {"^work$", "101:20 102:20"}, /* an outer frame */
    {"^scan$", "100:12"},        /* an inlined one */
    {"^parse$", "100:12"},       /* the one that it was inlined into */
    {"^fetch$", "100:8"},        /* the name that was called */
    {"zip", ""},                 /* a file is not a function */
};

TEST_EACH(focus_keeps_the_stacks_that_have_the_function, G_N_ELEMENTS(focuses))
{
    g_autoptr(GRegex) focus = g_regex_new(focuses[_i].pattern, 0, 0, NULL);
    ck_assert_str_eq(counted((Filter){.focus = focus}), focuses[_i].counted);
}

TEST(ignore_drops_the_stacks_that_have_the_function)
{
    g_autoptr(GRegex) ignore = g_regex_new("parse", 0, 0, NULL);
    ck_assert_str_eq(counted((Filter){.ignore = ignore}), "100:8 101:20 102:20");
}

TEST(a_sample_must_pass_every_filter)
{
    g_autoptr(GRegex) focus = g_regex_new("main", 0, 0, NULL);
    ck_assert_str_eq(counted((Filter){.focus = focus, .state = ONLY_RUNNING}), "100:12");
}

TEST(a_time_window_includes_both_of_its_ends)
{
    ck_assert_str_eq(counted((Filter){.from_ns = 50 * NS_PER_MS, .to_ns = 90 * NS_PER_MS}),
                     "100:5 101:5 102:5");
    ck_assert_str_eq(counted((Filter){.from_ns = 100 * NS_PER_MS, .state = ONLY_RUNNING}),
                     "100:2 101:10 102:10");
}

TEST(a_findings_share_is_of_the_samples_that_pass)
{
    g_autoptr(GArray) tids = one_tid(100);
    g_autoptr(ProfileBuilder) app = three_threads((Filter){.tids = tids});
    assert_findings(app, "Hot spot, Blocked");
    assert_finding(app, 0, "hotspot", .tids = "100", .share = 0.6);
}

TEST(a_thread_that_is_filtered_out_is_still_described_as_a_holder)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    app->options.filter.state = ONLY_WAITING;
    add_thread(app, 101, "holder");
    add_span(app, 20, "compress zip.c:4");
    add_thread(app, 102, "waiter");
    add_span(app, 20, "log_line log.c:9", .wait = "mutex", .object = "log_lock", .holder = 101);
    assert_findings(app, "Contention");
    assert_finding(app, 0, "contention", .share = 1, .says = {"running in compress, zip.c:4"});
}

TEST(only_snapshots_with_a_sample_that_passes_are_printed)
{
    g_autoptr(ProfileBuilder) app = three_threads((Filter){.state = ONLY_WAITING});
    app->options.show = G_MAXUINT;
    ck_assert_str_eq(numbers_as_text(build_report(app)->shown), "12 13 14 15 16 17 18 19");
}

TEST(each_seed_draws_as_many_snapshots_as_were_asked_for)
{
    g_autoptr(ProfileBuilder) app = three_threads((Filter){0});
    Profile *profile = build_profile(app);
    unsigned draws[20] = {0};
    for (profile->seed = 0; profile->seed < 1000; profile->seed++) {
        g_autoptr(Report) report = report_new(profile, (ReportOptions){.show = 5});
        ck_assert_uint_eq(report->shown->len, 5);
        for (unsigned i = 0; i < 5; i++)
            draws[g_array_index(report->shown, unsigned, i)]++;
    }
    /* Each is drawn 250 times on average, with a standard deviation of 14. */
    for (unsigned i = 0; i < G_N_ELEMENTS(draws); i++)
        ck_assert_int_lt(ABS((int)draws[i] - 250), 50);
}
