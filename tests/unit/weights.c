/* The scheduler's counts fix the parts of a thread's time, and its samples divide each part. */
#include "profile/recorder.h"
#include "profile/replay.h"
#include "support/profile_builder.h"
#include "support/suites.h"

#define WORK "work app.c:5 < main app.c:20"
#define PARSE "parse app.c:9 < main app.c:21"
#define WAIT "poll in libc.so.6 < await app.c:2 < main app.c:22", .wait = "poll"

/* As "300 on a CPU, 50 queued, 0 asleep in 20", with the times in ms and the number of samples. */
static const char *time_in(const Report *report, const char *name)
{
    g_autoptr(Summary) summary = summary_new(report->tallies, SUMMARY_EVERY_FRAME);
    GString *text = g_string_new(NULL);
    for (unsigned i = 0; i < summary->functions->len; i++) {
        const FunctionCost *cost = summary->functions->pdata[i];
        Amount time = cost->total;
        if (g_str_equal(cost->function->name, name))
            g_string_printf(text, "%.0f on a CPU, %.0f queued, %.0f asleep in %d",
                            (double)time.on_cpu / 1e6, (double)time.queued / 1e6,
                            (double)(time.weight - time.on_cpu - time.queued) / 1e6,
                            (int)time.samples);
    }
    return keep_text(text);
}

#define assert_time(app, name, text) ck_assert_str_eq(time_in(build_report(app), name), text)

static ProfileBuilder *new_worker(void)
{
    ProfileBuilder *app = builder_new(ORIGIN_ATTACHED);
    add_thread(app, 101, "worker");
    return app;
}

TEST(without_counts_samples_keep_the_weights_of_their_snapshots)
{
    g_autoptr(ProfileBuilder) app = new_worker();
    add_span(app, 60, WORK);
    add_span(app, 40, WAIT);
    assert_time(app, "work", "600 on a CPU, 0 queued, 0 asleep in 60");
}

TEST(counts_fix_the_parts_and_samples_divide_them)
{
    g_autoptr(ProfileBuilder) app = new_worker();
    add_span(app, 30, WORK);
    add_span(app, 15, PARSE);
    add_span(app, 55, WAIT);
    add_counts(app, 0.3, 0);
    assert_time(app, "work", "200 on a CPU, 0 queued, 0 asleep in 30");
    assert_time(app, "parse", "100 on a CPU, 0 queued, 0 asleep in 15");
    assert_time(app, "await", "0 on a CPU, 0 queued, 700 asleep in 55");
}

TEST(queued_samples_divide_the_queued_time_and_nothing_else)
{
    g_autoptr(ProfileBuilder) app = new_worker();
    add_span(app, 10, WORK);
    add_span(app, 90, PARSE, .is_queued = true);
    add_counts(app, 0.25, 0.75);
    assert_time(app, "work", "250 on a CPU, 0 queued, 0 asleep in 10");
    assert_time(app, "parse", "0 on a CPU, 750 queued, 0 asleep in 90");
}

TEST_EACH(one_kind_of_running_sample_stands_for_the_other_if_that_has_none, 2)
{
    g_autoptr(ProfileBuilder) app = new_worker();
    add_span(app, 100, WORK, .is_queued = _i);
    add_counts(app, 0.1, 0.9);
    assert_time(app, "work", "100 on a CPU, 900 queued, 0 asleep in 100");
}

TEST(a_little_queued_time_that_no_sample_shows_is_not_reported)
{
    g_autoptr(ProfileBuilder) app = new_worker();
    add_span(app, 100, WORK);
    add_counts(app, 0.97, 0.02);
    assert_time(app, "work", "1000 on a CPU, 0 queued, 0 asleep in 100");
}

TEST(queueing_after_a_sleep_is_charged_to_the_sleep)
{
    g_autoptr(ProfileBuilder) app = new_worker();
    add_span(app, 10, WORK);
    add_span(app, 30, WORK, .is_queued = true, .is_waking = true);
    add_span(app, 10, WORK, .is_queued = true);
    add_span(app, 50, WAIT);
    add_counts(app, 0.1, 0.4);
    assert_time(app, "work", "100 on a CPU, 100 queued, 0 asleep in 50");
    assert_time(app, "await", "0 on a CPU, 300 queued, 500 asleep in 50");
}

static ProfileBuilder *new_bursty_worker(void)
{
    ProfileBuilder *app = new_worker();
    add_span(app, 20, WORK, .is_superseded = true, .is_waking = true);
    add_span(app, 80, WAIT);
    add_cpu_samples(app, 5, WORK);
    add_cpu_samples(app, 15, PARSE);
    add_counts(app, 0.4, 0.1);
    return app;
}

TEST(cpu_samples_take_the_place_of_snapshots_and_are_not_counted)
{
    g_autoptr(ProfileBuilder) app = new_bursty_worker();
    assert_time(app, "work", "100 on a CPU, 0 queued, 0 asleep in 20");
    assert_time(app, "parse", "300 on a CPU, 0 queued, 0 asleep in 0");
    const Finding *first = build_findings(app)->pdata[0];
    ck_assert_str_eq(frame_as_text(first->site), "parse app.c:9");
    ck_assert_uint_eq(first->snapshots->len, 0);
}

TEST(threads_that_seldom_run_share_their_samples)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    app->options.all_threads = true;
    for (pid_t tid = 101; tid <= 110; tid++) {
        add_thread(app, tid, "worker");
        add_span(app, 99, WAIT);
        if (tid <= 102)
            add_span(app, 1, WORK);
        else
            add_span(app, 1, WAIT);
        add_counts(app, 0.01, 0);
    }
    assert_time(app, "work", "100 on a CPU, 0 queued, 0 asleep in 2");
}

TEST(counts_for_too_little_of_the_time_are_not_used)
{
    g_autoptr(ProfileBuilder) app = new_worker();
    add_span(app, 50, WORK);
    add_counts(app, 1, 0);
    add_span(app, 50, WAIT);
    assert_time(app, "work", "500 on a CPU, 0 queued, 0 asleep in 50");
}

TEST(a_few_samples_that_are_scaled_up_get_a_wide_interval)
{
    Amount whole = {.samples = 100, .weight = 1000};
    Share plain =
        share_of_amount((Amount){.samples = 40, .weight = 400, .on_cpu = 400}, whole, 100);
    Share scaled =
        share_of_amount((Amount){.samples = 4, .weight = 400, .on_cpu = 400}, whole, 100);
    ck_assert_double_eq_tol(plain.low, 0.309, 0.001);
    ck_assert_double_eq_tol(scaled.low, 0.168, 0.001);
}

static bool replay_text(const char *text, size_t size, bool flush G_GNUC_UNUSED, void *replay)
{
    for (const char *end; size > 0; size -= (size_t)(end + 1 - text), text = end + 1) {
        end = memchr(text, '\n', size);
        ck_assert_pstr_eq(replay_line(replay, text, (size_t)(end - text)), NULL);
    }
    return true;
}

TEST(a_recording_gives_the_same_times)
{
    g_autoptr(ProfileBuilder) app = new_bursty_worker();
    g_autoptr(Profile) copy = profile_new();
    g_autoptr(Replay) replay = replay_new(copy);
    recording_write(build_profile(app), (RecordingSink){replay_text, replay});
    replay_flush(replay);
    g_autoptr(Report) report = report_new(copy, app->options);
    ck_assert_str_eq(time_in(report, "parse"), "300 on a CPU, 0 queued, 0 asleep in 0");
    ck_assert_str_eq(time_in(report, "await"), "0 on a CPU, 100 queued, 500 asleep in 80");
}

TEST(counts_are_kept_half_a_second_apart_and_only_while_they_change)
{
    g_autoptr(GArray) counts = g_array_new(false, false, sizeof(ThreadCounts));
    for (int64_t ms = 0; ms <= 10000; ms += 10)
        history_add_counts(counts, (ThreadCounts){ms * NS_PER_MS, MIN(ms, 1000), 0});
    GString *times = g_string_new(NULL);
    for (unsigned i = 0; i < counts->len; i++)
        append_item(times, " ", "%d",
                    (int)(g_array_index(counts, ThreadCounts, i).time_ns / NS_PER_MS));
    ck_assert_str_eq(keep_text(times), "0 500 1000 10000");
}

TEST(a_time_window_that_begins_in_a_sleep_keeps_that_sleep)
{
    g_autoptr(ProfileBuilder) app = new_worker();
    add_span(app, 100, WAIT);
    add_span(app, 100, WORK);
    ThreadCounts counts[] = {
        {0, 0, 0}, {NS_PER_SECOND, 0, 0}, {2 * NS_PER_SECOND, NS_PER_SECOND, 0}};
    g_array_append_vals(app->thread->counts, counts, G_N_ELEMENTS(counts));
    profile_keep_window(build_profile(app), 800 * NS_PER_MS, INT64_MAX);
    assert_time(app, "await", "0 on a CPU, 0 queued, 200 asleep in 20");
}

TEST(time_in_pauses_does_not_swell_a_rare_wait)
{
    g_autoptr(ProfileBuilder) app = new_worker();
    add_span(app, 98, WORK);
    add_span(app, 2, WAIT);
    add_counts(app, 0.72, 0);
    assert_time(app, "await", "0 on a CPU, 0 queued, 40 asleep in 2");
}

TEST(many_short_sleeps_that_few_samples_caught_are_not_time_on_a_cpu)
{
    g_autoptr(ProfileBuilder) app = new_worker();
    add_span(app, 98, WORK);
    add_span(app, 2, WAIT);
    add_counts(app, 0.25, 0);
    assert_time(app, "work", "250 on a CPU, 0 queued, 0 asleep in 98");
    assert_time(app, "await", "0 on a CPU, 0 queued, 750 asleep in 2");
}

TEST(sleeps_that_no_sample_caught_are_charged_to_no_function)
{
    g_autoptr(ProfileBuilder) app = new_worker();
    add_span(app, 100, WORK);
    add_counts(app, 0.25, 0);
    assert_time(app, "work", "250 on a CPU, 0 queued, 0 asleep in 100");
    ck_assert_int_eq(report_amount(build_report(app)).weight, 100 * SNAPSHOT_NS);
}
