/* From options to a plan, and from a plan to the times of the snapshots. */
#include "cli/options.h"
#include "support/suites.h"

#define MS NS_PER_MS

static const struct {
    const char *command;
    Plan plan;
} plans[] = {
    {"s -p 1", {100 * MS, 10, 0, 0}},
    {"s -p 1 -n 20", {100 * MS, 20, 0, 0}},
    {"s -p 1 -d 1.5s", {10 * MS, 0, 1500 * MS, 0}},
    {"s -p 1 -r 50", {20 * MS, 0, 0, 0}},
    {"s -p 1 -n 4 -d 200ms", {50 * MS, 4, 0, 0}},
    {"s -p 1 -n 4 -r 0.5", {2000 * MS, 4, 0, 0}},
    {"s -p 1 -r 10 -d 5m", {100 * MS, 0, 300000 * MS, 0}},
    {"s -p 1 -n 20 -r 10 -d 2", {100 * MS, 20, 0, 0}},
    {"s run app -n 3", {10 * MS, 0, 0, 0}},
    {"s run -n 3 -- app", {MS, 0, 0, 3}},
    {"s run -n 3 -r 10 -- app", {100 * MS, 3, 0, 0}},
};

TEST_EACH(any_two_of_count_rate_and_duration_fix_the_third, G_N_ELEMENTS(plans))
{
    g_auto(GStrv) argv = g_strsplit(plans[_i].command, " ", -1);
    g_auto(Options) options = {0};
    ck_assert(options_parse(&options, (int)g_strv_length(argv), argv, NULL));
    ck_assert_int_eq(options.plan.interval_ns, plans[_i].plan.interval_ns);
    ck_assert_int_eq(options.plan.samples, plans[_i].plan.samples);
    ck_assert_int_eq(options.plan.duration_ns, plans[_i].plan.duration_ns);
    ck_assert_int_eq(options.plan.keep, plans[_i].plan.keep);
}

TEST(moments_are_uniform_within_their_slots)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    Schedule schedule = {.plan = {.interval_ns = 10 * MS, .duration_ns = 100000 * MS}};
    int tenths[10] = {0};
    int64_t weight = 0;
    for (int64_t moment; schedule_next(&schedule, random, &moment);) {
        tenths[moment / MS % 10]++;
        weight += schedule_close_slot(&schedule, moment);
    }
    ck_assert_int_eq(schedule.taken, 10000);
    ck_assert_int_eq(weight, 100000 * MS);
    for (int i = 0; i < 10; i++)
        ck_assert_int_lt(ABS(tenths[i] - 1000), 120);
    ck_assert(!schedule_fell_behind(&schedule));
}

TEST(one_snapshot_is_immediate)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(4);
    Schedule schedule = {.plan = {.interval_ns = 100 * MS, .samples = 1}};
    int64_t moment;
    ck_assert(schedule_next(&schedule, random, &moment));
    ck_assert_int_eq(moment, 0);
}

TEST(backing_off_keeps_the_weights_true)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(5);
    Schedule schedule = {.plan = {.interval_ns = MS, .duration_ns = 20000 * MS}};
    int64_t now = 0, slow_weight = 0, weight = 0;
    for (int64_t moment; schedule_next(&schedule, random, &moment);) {
        now = MAX(now, moment);
        bool is_slow = now >= 10000 * MS; /* in the second half a snapshot takes 5 ms */
        int64_t own = schedule_close_slot(&schedule, now), cost = is_slow ? 5 * MS : MS / 10;
        weight += own;
        slow_weight += is_slow ? own : 0;
        schedule_note_cost(&schedule, cost, 0);
        now += cost;
    }
    ck_assert_double_eq_tol((double)slow_weight / (double)weight, 0.5, 0.005);
    ck_assert_uint_lt(schedule.taken, 11100);
    ck_assert(schedule_fell_behind(&schedule));
}

TEST(suspended_time_is_given_to_no_snapshot)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(6);
    Schedule schedule = {.plan.interval_ns = 10 * MS};
    int64_t moment;
    ck_assert(schedule_next(&schedule, random, &moment));
    ck_assert_int_eq(schedule_close_slot(&schedule, 60000 * MS), 10 * MS);
    ck_assert_int_eq(schedule.unobserved_ns, 59990 * MS);
}
