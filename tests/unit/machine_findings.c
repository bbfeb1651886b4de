/* The findings "Starved" and "Paging", and the line of vitals, on profiles with the kernel's
 * counts. */
#include "analysis/vitals_line.h"
#include "unit/finding_checks.h"

#define ENCODE "encode app.c:5 < main app.c:20"
#define LOOK_UP "look_up app.c:9 < main app.c:21"
#define FAULT "filemap_fault handle_mm_fault exc_page_fault"
#define SECOND NS_PER_SECOND

/* The counts of the process over a profile of 100 snapshots. */
static ProcessHistory *add_vitals(ProfileBuilder *app, Vitals change, CpuLimits limits)
{
    ProcessHistory *history = profile_add_process(app->profile, APP_PID);
    change.time_ns = SECOND;
    change.offered_ns = limits.allowed_cpus * SECOND;
    history_add_vitals(history->vitals, (Vitals){.rss_bytes = 100000000});
    history_add_vitals(history->vitals, change);
    history->limits = limits;
    return history;
}

static ProfileBuilder *new_queued(unsigned threads, unsigned queued)
{
    ProfileBuilder *app = builder_new(ORIGIN_ATTACHED);
    for (unsigned i = 0; i < threads; i++) {
        add_thread(app, 101 + (pid_t)i, "worker");
        add_span(app, 100 - queued, ENCODE);
        add_span(app, queued, ENCODE, .is_queued = true);
    }
    return app;
}

TEST(a_throttled_process_is_starved_and_its_hot_spot_is_its_time_on_a_cpu)
{
    g_autoptr(ProfileBuilder) app = new_queued(1, 90);
    add_vitals(app,
               (Vitals){.on_cpu_ns = SECOND / 10,
                        .periods = 10,
                        .throttled_periods = 10,
                        .idle_ns = 3 * SECOND},
               (CpuLimits){0.1, 4, 4, 0});
    assert_findings(app, "Starved, Hot spot");
    assert_finding(app, 0, "starved", .share = 0.9, .site = "none",
                   .says = {"quota of 0.1 CPUs", "throttled in 100%"});
    assert_finding(app, 1, "hotspot", .share = 0.1);
}

TEST(a_quota_that_is_seldom_reached_is_not_blamed)
{
    g_autoptr(ProfileBuilder) app = new_queued(1, 50);
    add_vitals(app, (Vitals){.on_cpu_ns = SECOND / 2, .periods = 10, .throttled_periods = 1},
               (CpuLimits){1, 4, 4, 0});
    assert_finding(app, 0, "starved", .says = {"Other processes use 3.5 of the 4 CPUs"},
                   .omits = "quota");
}

TEST_EACH(a_nice_value_is_named_only_if_it_is_low_priority, 2)
{
    g_autoptr(ProfileBuilder) app = new_queued(1, 98);
    add_vitals(app, (Vitals){.on_cpu_ns = SECOND / 50}, (CpuLimits){0, 2, 2, 19 * _i});
    assert_finding(app, 0, "starved", .says = {_i ? "nice value of 19" : "Other processes"},
                   .omits = _i ? "affinity" : "nice");
}

TEST(threads_confined_to_one_cpu_are_starved_by_their_mask)
{
    g_autoptr(ProfileBuilder) app = new_queued(4, 75);
    add_vitals(app, (Vitals){.on_cpu_ns = SECOND}, (CpuLimits){0, 1, 8, 0});
    assert_finding(app, 0, "starved", .says = {"only 1 of the 8 CPUs", "4.0 threads want to run"},
                   .omits = "Other processes");
}

TEST(a_process_that_fills_the_machine_leads_with_its_hot_spot)
{
    g_autoptr(ProfileBuilder) app = new_queued(8, 75);
    add_vitals(app, (Vitals){.on_cpu_ns = 2 * SECOND}, (CpuLimits){0, 2, 2, 0});
    assert_findings(app, "Hot spot, Starved");
    assert_finding(app, 1, "starved", .says = {"8.0 threads want to run, on 2 CPUs"});
}

TEST_EACH(queueing_beside_idle_cpus_is_reported_only_if_overwhelming, 2)
{
    g_autoptr(ProfileBuilder) app = new_queued(1, _i ? 90 : 60);
    add_vitals(app, (Vitals){.on_cpu_ns = SECOND / 10, .idle_ns = SECOND}, (CpuLimits){0, 2, 2, 0});
    assert_findings(app, _i ? "Starved, Hot spot" : "Hot spot");
}

TEST(a_little_queueing_on_a_busy_machine_is_healthy)
{
    g_autoptr(ProfileBuilder) app = new_queued(2, 20);
    add_vitals(app, (Vitals){.on_cpu_ns = SECOND}, (CpuLimits){0, 2, 2, 0});
    assert_findings(app, "Hot spot");
}

static ProfileBuilder *new_faulting(unsigned snapshots, bool sleeps)
{
    ProfileBuilder *app = builder_new(ORIGIN_ATTACHED);
    add_thread(app, 101, "worker");
    add_span(app, snapshots, LOOK_UP, .kernel = FAULT,
             .state = sleeps ? THREAD_DISK : THREAD_RUNNING);
    add_span(app, 100 - snapshots, ENCODE);
    return app;
}

static const struct {
    const char *path, *says;
} mappings[] = {{"/data/index.dat", "mapped file /data/index.dat"},
                {"", "swapped out"},
                {NULL, "a mapped file or on swap"}};

TEST_EACH(major_faults_are_named_with_what_they_read, G_N_ELEMENTS(mappings))
{
    g_autoptr(ProfileBuilder) app = new_faulting(80, true);
    ProcessHistory *history = add_vitals(app, (Vitals){.major_faults = 4000}, (CpuLimits){0});
    if (mappings[_i].path)
        process_history_add_faults(history, mappings[_i].path, 50);
    assert_finding(app, 0, "paging", .share = 0.8, .site = "look_up app.c:9",
                   .says = {"major page faults", "4,000 a second", mappings[_i].says});
}

TEST(a_few_major_faults_do_not_explain_running_time)
{
    g_autoptr(ProfileBuilder) app = new_faulting(80, false);
    add_vitals(app, (Vitals){.major_faults = 100, .minor_faults = 500000}, (CpuLimits){0});
    assert_finding(app, 0, "paging", .says = {"minor page faults", "500,000 a second"});
}

TEST(major_faults_that_are_slow_on_a_cpu_are_paging)
{
    g_autoptr(ProfileBuilder) app = new_faulting(80, false);
    add_vitals(app, (Vitals){.major_faults = 5000, .minor_faults = 10}, (CpuLimits){0});
    assert_finding(app, 0, "paging", .says = {"major page faults", "5,000 a second"});
}

TEST(one_stuck_fault_is_not_paging)
{
    g_autoptr(ProfileBuilder) app = new_faulting(80, true);
    add_vitals(app, (Vitals){.major_faults = 1}, (CpuLimits){0});
    assert_no_finding(app, "Paging");
}

TEST(the_faults_of_a_normal_start_are_healthy)
{
    g_autoptr(ProfileBuilder) app = new_faulting(15, false);
    add_vitals(app, (Vitals){.minor_faults = 100000}, (CpuLimits){0});
    assert_no_finding(app, "Paging");
}

TEST(the_vitals_line_has_cpus_faults_memory_and_the_quota)
{
    g_autoptr(ProfileBuilder) app = new_queued(1, 50);
    add_vitals(app,
               (Vitals){0, SECOND / 2, SECOND / 4, 400, 100, 3, 1200, 130000000, .periods = 10,
                        .throttled_periods = 9},
               (CpuLimits){0.5, 2, 2, 0});
    g_autofree char *line = profile_vitals_line(build_profile(app));
    ck_assert_str_eq(
        line,
        "0.50 CPUs used (0.40 user, 0.10 system), 0.25 threads queued; 3 major and 1,200 minor "
        "page faults; 130 MB resident, up 30 MB; quota of 0.5 CPUs, throttled in 9 of 10 periods.");
}

TEST(a_long_wait_is_given_its_age)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    add_thread(app, 101, "worker");
    add_span(app, 100, "read in libc.so.6 < fetch api.c:40 < main app.c:3", .wait = "socket");
    g_array_append_vals(app->thread->sleeps, &((Sleep){-SECOND * 41 * 60, SECOND}), 1);
    assert_finding(app, 0, "blocked", .says = {"has been blocked in read for 41 minutes."});
}

TEST(one_pinned_thread_among_others_is_not_said_to_share_its_cpu_with_them)
{
    g_autoptr(ProfileBuilder) app = new_queued(4, 50);
    add_vitals(app, (Vitals){.on_cpu_ns = 2 * SECOND}, (CpuLimits){0, 1, 8, 0});
    assert_finding(app, 0, "starved", .says = {"may run on only 1 of the 8"},
                   .omits = "want to run");
}
