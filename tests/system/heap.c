/* stackshot heap. */
#include <signal.h>

#include "support/document.h"
#include "support/suites.h"

static Json *take_heap_snapshot(const Program *target)
{
    g_autoptr(Program) run = program_run("stackshot heap -f json -p %d", target->pid);
    return json_parse(program_output(run));
}

static long count_of(const Json *heap_snapshot, const char *name)
{
    FOR_EACH (type, heap_snapshot, "types")
        if (g_str_equal(text_at(type, "type"), name))
            return number_at(type, "count");
    ck_abort_msg("the heap snapshot has no type %s", name);
    return 0;
}

static void ask(Program *target, const char *what, long totals[2])
{
    program_send(target, what);
    g_autofree char *line = program_read_line(target);
    parse_numbers(line, totals, 2);
}

static const char *const builds[] = {"hoard", "hoard-no-rtti", "hoard-static",
                                     "env GLIBC_TUNABLES=glibc.malloc.tcache_max=1048576 hoard"};

/* mallinfo2 counts the tcaches and the arenas' own headers as in use. */
TEST_EACH(counts_are_exact_and_totals_agree_with_mallinfo, G_N_ELEMENTS(builds))
{
    g_autoptr(Program) target = target_start("%s known", builds[_i]);
    long totals[2];
    ask(target, "?", totals);
    g_autoptr(Json) heap_snapshot = take_heap_snapshot(target);
    ck_assert_int_eq(count_of(heap_snapshot, "shop::Node"), 12345);
    ck_assert_int_eq(count_of(heap_snapshot, "shop::Order<3000>"), 12010);
    ck_assert_int_eq(count_of(heap_snapshot, "shop::Order<40>"), 200);
    ck_assert_int_eq(count_of(heap_snapshot, "shop::Order<9000>"), 6);
    ck_assert_int_eq(count_of(heap_snapshot, "shop::Order<41943040>"), 3);
    ck_assert_int_eq(count_of(heap_snapshot, "(896-byte chunks)"), 777);
    FOR_EACH (note, heap_snapshot, "notes")
        ck_abort_msg("%s", json_string_value(note));
    long cached = number_at(heap_snapshot, "cached_bytes");
    ck_assert_int_le(labs(number_at(heap_snapshot, "in_use_bytes") + cached - totals[0]), 8192);
    ck_assert_int_le(labs(number_at(heap_snapshot, "free_bytes") - cached - totals[1]), 8192);
    ck_assert_int_gt(number_at(heap_snapshot, "pause_ns"), 0);
}

TEST(a_diff_of_two_heap_snapshots_shows_the_leak)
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
TEST_EACH(a_busy_allocator_is_stopped_in_a_consistent_state, 2)
{
    g_autoptr(Program) target = target_start("hoard %s", _i ? "threads" : "busy");
    for (int i = 0; i < 8; i++) {
        g_autoptr(Json) heap_snapshot = take_heap_snapshot(target);
        ck_assert_int_eq(count_of(heap_snapshot, "shop::Node"), 12345);
    }
    ck_assert_uint_eq(count_threads_in(target->pid, "tTZ"), 0);
}

/* Walking 200 MB keeps the target stopped for more than a hundred polls of its state. */
TEST(killing_stackshot_in_the_hold_releases_the_process)
{
    g_autoptr(Program) target = target_start("hoard busy 200");
    g_autoptr(Program) run = program_start("stackshot heap -o /dev/null -p %d", target->pid);
    AWAIT(state_of(target->pid) == 't' || state_of(run->pid) == 'Z');
    kill(run->pid, SIGKILL);
    ck_assert_int_eq(program_wait(run), 128 + SIGKILL);
    AWAIT(state_of(target->pid) == 'R');
    ck_assert_int_eq(status_number(target->pid, "TracerPid"), 0);
}

TEST(managed_objects_are_counted_by_class)
{
    SKIP_UNLESS_BUILT("managed.exe");
    g_autoptr(Program) target = target_start("mono $STACKSHOT_TARGETS/managed.exe keep");
    g_autoptr(Json) heap_snapshot = take_heap_snapshot(target);
    ck_assert_int_eq(count_of(heap_snapshot, "Shop.Node"), 12345);
    ck_assert_int_eq(count_of(heap_snapshot, "Shop.Node[]"), 1);
    assert_contains(text_at(heap_snapshot, "notes.0"), "arbage");
}

TEST(a_managed_heap_snapshot_waits_for_the_collector)
{
    SKIP_UNLESS_BUILT("managed.exe");
    g_autoptr(Program) target = target_start("mono $STACKSHOT_TARGETS/managed.exe churn");
    for (int i = 0; i < 5; i++) {
        g_autoptr(Json) heap_snapshot = take_heap_snapshot(target);
        /* The ring keeps 400,000 pairs alive, and garbage adds to them. */
        ck_assert_int_ge(count_of(heap_snapshot, "Shop.Node"), 800000);
    }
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
    SKIP_UNLESS(!has_system_root() || !strstr(refusals[_i].command, "jemalloc"),
                "the root has no jemalloc");
    SKIP_UNLESS_BUILT(g_str_has_prefix(refusals[_i].command, "chain") ? refusals[_i].command
                                                                      : "hoard");
    g_autoptr(Program) target = target_start("%s", refusals[_i].command);
    g_autoptr(Program) run = program_run("stackshot heap -p %d", target->pid);
    ck_assert_int_eq(run->status, 1);
    ck_assert_str_eq(run->out, "");
    assert_contains(run->err, refusals[_i].message);
}
