/* stackshot heap. */
#include <signal.h>

#include "support/document.h"
#include "support/suites.h"

static Json *take_census(const Program *target)
{
    g_autoptr(Program) run = program_run("stackshot heap -f json -p %d", target->pid);
    return json_parse(program_output(run));
}

static long count_of(const Json *census, const char *name)
{
    FOR_EACH (type, census, "types")
        if (g_str_equal(text_at(type, "type"), name))
            return number_at(type, "count");
    return 0;
}

static void ask(Program *target, const char *what, long totals[2])
{
    program_send(target, what);
    g_autofree char *line = program_read_line(target);
    parse_numbers(line, totals, 2);
}

static const char *const builds[] = {"hoard", "hoard-no-rtti", "hoard-static"};

/* mallinfo2 takes the threads' caches to be in use, and so the arenas' own headers. */
TEST_EACH(counts_are_exact_and_totals_agree_with_mallinfo, G_N_ELEMENTS(builds))
{
    g_autoptr(Program) target = target_start("%s known", builds[_i]);
    long totals[2];
    ask(target, "?", totals);
    g_autoptr(Json) census = take_census(target);
    ck_assert_int_eq(count_of(census, "shop::Node"), 12345);
    ck_assert_int_eq(count_of(census, "shop::Order<3000>"), 12010);
    ck_assert_int_eq(count_of(census, "shop::Order<40>"), 200);
    ck_assert_int_eq(count_of(census, "shop::Order<41943040>"), 3);
    ck_assert_int_eq(count_of(census, "(896-byte chunks)"), 777);
    long cached = number_at(census, "cached_bytes");
    ck_assert_int_le(labs(number_at(census, "in_use_bytes") + cached - totals[0]), 8192);
    ck_assert_int_le(labs(number_at(census, "free_bytes") - cached - totals[1]), 8192);
    ck_assert_int_gt(number_at(census, "pause_ns"), 0);
}

TEST(a_diff_of_two_censuses_shows_the_leak)
{
    g_autoptr(Scratch) scratch = scratch_new();
    g_autoptr(Program) target = target_start("hoard plain");
    for (int i = 0; i < 2; i++) {
        g_autoptr(Program) run =
            program_run("stackshot heap -p %d -o %s/%d", target->pid, scratch, i);
        ck_assert_int_eq(run->status, 0);
        ask(target, "+", (long[2]){0});
    }
    g_autoptr(Program) diff = program_run("stackshot diff %1$s/0 %1$s/1", scratch);
    assert_contains(program_output(diff), "shop::Order<100>");
    assert_contains(diff->out, "+500");
    assert_lacks(diff->out, "shop::Node");
    g_autoptr(Program) report = program_run("stackshot report %s/1", scratch);
    assert_contains(program_output(report), "12,345  shop::Node");
}

/* The target with threads exits if its epoll_wait is ever interrupted. */
TEST_EACH(a_busy_allocator_is_caught_at_rest, 2)
{
    g_autoptr(Program) target = target_start("hoard %s", _i ? "threads" : "busy");
    for (int i = 0; i < 8; i++) {
        g_autoptr(Json) census = take_census(target);
        ck_assert_int_eq(count_of(census, "shop::Node"), 12345);
    }
    ck_assert_uint_eq(count_threads_in(target->pid, "tTZ"), 0);
}

/* A hold is over in milliseconds, so this tries until it has caught one. */
TEST(killing_stackshot_in_the_hold_releases_the_process)
{
    g_autoptr(Program) target = target_start("hoard busy 200");
    for (bool was_held = false; !was_held;) {
        g_autoptr(Program) run = program_start("stackshot heap -o /dev/null -p %d", target->pid);
        AWAIT((was_held = state_of(target->pid) == 't') || state_of(run->pid) == 'Z');
        kill(run->pid, SIGKILL);
    }
    AWAIT(state_of(target->pid) == 'R');
    ck_assert_int_eq(status_number(target->pid, "TracerPid"), 0);
}

TEST(managed_objects_are_counted_by_class)
{
    SKIP_UNLESS_BUILT("managed.exe");
    g_autoptr(Program) target = target_start("mono $STACKSHOT_TARGETS/managed.exe keep");
    g_autoptr(Json) census = take_census(target);
    ck_assert_int_eq(count_of(census, "Shop.Node"), 12345);
    ck_assert_int_eq(count_of(census, "Shop.Node[]"), 1);
    assert_contains(text_at(census, "notes.0"), "arbage");
}

TEST(a_managed_census_waits_for_the_collector)
{
    SKIP_UNLESS_BUILT("managed.exe");
    g_autoptr(Program) target = target_start("mono $STACKSHOT_TARGETS/managed.exe churn");
    for (int i = 0; i < 5; i++)
        AWAIT(({
            g_autoptr(Json) census = take_census(target);
            count_of(census, "Shop.Node") > 10000;
        }));
}

static const struct {
    const char *command, *message;
} refusals[] = {
    {"hoard overrun", "is corrupt"},
    {"hoard loop", "is corrupt"},
    {"env LD_PRELOAD=libjemalloc.so.2 hoard plain", "libjemalloc"},
    {"chain-musl", "glibc"},
    {"chain-go", "glibc"},
    {"chain-i386-O2", "64-bit"},
};

TEST_EACH(a_heap_that_cannot_be_read_gets_no_figures, G_N_ELEMENTS(refusals))
{
    SKIP_UNLESS_BUILT(g_str_has_prefix(refusals[_i].command, "chain") ? refusals[_i].command
                                                                      : "hoard");
    g_autoptr(Program) target = target_start("%s", refusals[_i].command);
    g_autoptr(Program) run = program_run("stackshot heap -p %d", target->pid);
    ck_assert_int_eq(run->status, 1);
    ck_assert_str_eq(run->out, "");
    assert_contains(run->err, refusals[_i].message);
}
