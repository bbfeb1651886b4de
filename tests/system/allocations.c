/* stackshot alloc. */
#include <signal.h>
#include <unistd.h>

#include "process/procfs.h"
#include "support/document.h"
#include "support/suites.h"

static Json *run_alloc(const char *command)
{
    g_autoptr(Program) run = program_run("stackshot alloc -f json -o - -- %s", command);
    return json_parse(program_output(run));
}

static double bytes_of(const Json *document, const char *function)
{
    return (double)cost_of(document, function, "total_bytes");
}

static bool has_total(const Json *document)
{
    return !flag_at(document, "summary.total_unknown");
}

static void assert_within_15_percent(const Json *document, const char *function, double truth)
{
    ck_assert_msg(has_total(document), "%s", text_at(document, "notes.0"));
    double ratio = bytes_of(document, function) / truth;
    ck_assert_msg(ratio >= 0.85 && ratio <= 1.15, "%s has %.2f times its true total", function,
                  ratio);
}

static void assert_right_or_unknown(const Json *document, const char *function, double truth)
{
    if (has_total(document))
        assert_within_15_percent(document, function, truth);
    else
        assert_contains(text_at(document, "findings.0.text"), "The total is unknown");
}

TEST_EACH(few_allocations_are_exact_and_go_to_the_caller_that_asked, 2)
{
    SKIP_UNLESS_BUILT(_i ? "rows-i386" : "rows");
    SKIP_WITHOUT_BREAKPOINTS();
    g_autoptr(Json) document = run_alloc(_i ? "rows-i386 50 0" : "rows 50 0");
    ck_assert(!flag_at(document, "summary.estimated"));
    ck_assert(has_total(document));
    ck_assert_int_eq(cost_of(document, "parse_row", "total_bytes"), 45000);
    ck_assert_int_eq(cost_of(document, "parse_header", "total_bytes"), 5000);
    ck_assert_int_eq(cost_of(document, "use_realloc_and_calloc", "total_bytes"), 10000);
    ck_assert_int_eq(cost_of(document, "use_realloc_and_calloc", "total"), 3);
    g_autofree char *expected = g_strdup_printf("rows.c:%d: 45 kB in 50 allocations, via list_new",
                                                marked_line("rows.c", "row"));
    assert_contains(text_at(document, "findings.0.text"), expected);
}

/* Long enough that one window which the machine disturbed leaves the total known. */
static const char *const busy_programs[] = {"rows 400000 5000", "rows 200000 8000 3000"};

TEST_EACH(many_allocations_are_estimated_without_aliasing, G_N_ELEMENTS(busy_programs))
{
    SKIP_WITHOUT_BREAKPOINTS();
    g_autoptr(Json) document = run_alloc(busy_programs[_i]);
    long pairs;
    parse_numbers(busy_programs[_i] + strlen("rows "), &pairs, 1);
    ck_assert(flag_at(document, "summary.estimated"));
    ck_assert_double_eq_tol(bytes_of(document, "parse_row") / bytes_of(document, "parse_header"), 9,
                            1);
    assert_within_15_percent(document, "list_new", 1000.0 * (double)pairs);
    assert_contains(text_at(document, "findings.0.text"), ": about ");
}

static Json *sample_bursts(const char *command)
{
    g_autoptr(Program) target = target_start("%s", command);
    g_autoptr(Program) run = program_start("stackshot alloc -f json -d 5m -p %d", target->pid);
    await_sampling(run);
    program_send(target, "\n");
    return json_parse(program_output(run));
}

TEST(the_brief_bursts_of_a_pool_are_seen_to_their_ends)
{
    SKIP_UNLESS_ROOT();
    SKIP_WITHOUT_BREAKPOINTS();
    g_autoptr(Json) document = sample_bursts("bursts 50 20 10");
    assert_within_15_percent(document, "begin_request", 50 * 20 * 10 * 100);
    assert_within_15_percent(document, "end_request", 50 * 20 * 10 * 100);
}

TEST(bursts_too_large_to_see_whole_have_no_wrong_total)
{
    SKIP_WITHOUT_BREAKPOINTS();
    g_autoptr(Json) document = sample_bursts("bursts 8 20 200");
    assert_right_or_unknown(document, "serve", 8 * 20 * 2 * 200 * 100);
}

TEST(a_loop_that_only_allocates_has_no_wrong_total)
{
    SKIP_WITHOUT_BREAKPOINTS();
    g_autoptr(Json) document = run_alloc("rows 20000000 0");
    assert_right_or_unknown(document, "list_new", 2e10);
}

TEST(clusters_of_allocations_between_long_computations_have_no_wrong_total)
{
    SKIP_WITHOUT_BREAKPOINTS();
    g_autoptr(Json) document = run_alloc("rows clusters 1000 200 1000000");
    assert_right_or_unknown(document, "list_new", 2e8);
}

TEST(one_large_block_among_many_small_ones_makes_no_wrong_total)
{
    SKIP_WITHOUT_BREAKPOINTS();
    g_autoptr(Json) document = run_alloc("rows 100000 5000 0 100000000");
    assert_right_or_unknown(document, "main", 2e8);
    ck_assert(!summary_row(document, "load_table") || bytes_of(document, "load_table") == 1e8);
}

TEST(one_large_block_among_few_is_exact)
{
    SKIP_WITHOUT_BREAKPOINTS();
    g_autoptr(Json) document = run_alloc("rows 50 0 0 100000000");
    ck_assert(has_total(document));
    ck_assert_int_eq(cost_of(document, "load_table", "total_bytes"), 100000000);
}

TEST(few_aligned_allocations_are_exact)
{
    SKIP_WITHOUT_BREAKPOINTS();
    g_autoptr(Json) document = run_alloc("rows aligned 10 0");
    ck_assert(has_total(document));
    ck_assert_int_eq(cost_of(document, "use_aligned", "total_bytes"), 111270);
    ck_assert_int_eq(cost_of(document, "use_aligned", "total"), 50);
}

TEST(many_aligned_allocations_are_estimated)
{
    SKIP_WITHOUT_BREAKPOINTS();
    g_autoptr(Json) document = run_alloc("rows aligned 160000 5000");
    assert_within_15_percent(document, "use_aligned", 160000 * 11127.0);
}

TEST(a_loop_that_only_allocates_keeps_its_shares)
{
    SKIP_WITHOUT_BREAKPOINTS();
    g_autoptr(Scratch) scratch = scratch_new();
    g_autoptr(Program) target = target_start("rows 0 0");
    g_autoptr(Program) run =
        program_run("stackshot alloc -p %d -d 1 -o - -o %s/a.shot", target->pid, scratch);
    assert_contains(program_output(run), "the total is unknown");
    ck_assert_ptr_null(strstr(run->out, "B in "));
    g_autoptr(Program) again = program_run("stackshot report %s/a.shot", scratch);
    ck_assert_str_eq(program_output(again), run->out);
    g_autoptr(Program) json = program_run("stackshot report -f json %s/a.shot", scratch);
    g_autoptr(Json) document = json_parse(program_output(json));
    ck_assert(!has_total(document));
    ck_assert_double_eq_tol(bytes_of(document, "parse_row") / bytes_of(document, "parse_header"), 9,
                            1);
}

static long count_pairs(Program *rows)
{
    kill(rows->pid, SIGUSR1);
    g_autofree char *line = program_read_line(rows);
    long pairs;
    parse_numbers(line, &pairs, 1);
    return pairs;
}

/* The CPU time that `rows` takes for a pair of allocations, over its next 200 ms of CPU time. */
static double measure_pair_ns(Program *rows)
{
    long pairs = count_pairs(rows);
    int64_t start = cpu_time_ns(rows->pid);
    AWAIT(cpu_time_ns(rows->pid) > start + 200000000);
    pairs = count_pairs(rows) - pairs;
    return (double)(cpu_time_ns(rows->pid) - start) / (double)pairs;
}

static bool has_perf_ring(pid_t pid)
{
    g_autofree char *maps = procfs_read("/proc/%d/maps", pid);
    return maps && strstr(maps, "[perf_event]");
}

/*
 * A breakpoint left on slows the target hundreds of times, while a busy sibling CPU alone can halve
 * its speed.
 */
TEST_EACH(a_sampler_that_is_killed_or_stopped_slows_nothing, 2)
{
    SKIP_WITHOUT_BREAKPOINTS();
    g_autoptr(Program) target = target_start("rows 0 0");
    double before_ns = measure_pair_ns(target);

    g_autoptr(Program) run =
        program_start("stackshot alloc -p %d -d 5m --overhead 1000", target->pid);
    await_sampling(run);
    AWAIT(has_perf_ring(run->pid));
    measure_pair_ns(target); /* by then it has had many sample windows */
    kill(run->pid, _i ? SIGSTOP : SIGKILL);
    AWAIT(count_threads_in(run->pid, "RSD") == 0);
    ck_assert_double_lt(measure_pair_ns(target), 3 * before_ns);
}

TEST(jemalloc_is_sampled)
{
    SKIP_WITHOUT_BREAKPOINTS();
    g_autoptr(Program) target = target_start("env LD_PRELOAD=libjemalloc.so.2 rows 0 5000");
    g_autoptr(Program) run = program_run("stackshot alloc -f json -d 0.5 -p %d", target->pid);
    g_autoptr(Json) document = json_parse(program_output(run));
    assert_contains(run->out, "libjemalloc");
    ck_assert_double_eq_tol(bytes_of(document, "parse_row") / bytes_of(document, "parse_header"), 9,
                            1);
}

TEST(managed_allocations_have_their_class)
{
    SKIP_WITHOUT_BREAKPOINTS();
    SKIP_UNLESS_BUILT("managed.exe");
    g_autoptr(Program) target = target_start("mono $STACKSHOT_TARGETS/managed.exe churn");
    g_autoptr(Program) run = program_run("stackshot alloc -f json -d 2 -p %d", target->pid);
    g_autoptr(Json) document = json_parse(program_output(run));
    assert_contains(text_at(document, "findings.0.text"), "Shop.Program:Churn()");
    assert_contains(text_at(document, "findings.0.text"), " Shop.Node");
}

TEST(strings_that_mono_makes_itself_are_seen)
{
    SKIP_WITHOUT_BREAKPOINTS();
    SKIP_UNLESS_BUILT("managed.exe");
    g_autoptr(Program) target = target_start("mono $STACKSHOT_TARGETS/managed.exe async");
    g_autoptr(Program) run = program_run("stackshot alloc -f json -d 2 -p %d", target->pid);
    g_autoptr(Json) document = json_parse(program_output(run));
    const char *class = summary_row(document, "string") ? "string" : "System.String";
    ck_assert_int_gt(cost_of(document, class, "self"), 100);
}

TEST(an_unprivileged_user_can_sample_allocations)
{
    SKIP_UNLESS_ROOT();
    SKIP_UNLESS(anyone_can_set_breakpoints(), NO_BREAKPOINTS);
    g_autoptr(Scratch) scratch = scratch_with_programs("rows");
    g_autoptr(Program) run =
        program_run(AS_NOBODY "%1$s/stackshot alloc -f json -o - -- %1$s/rows 3 0", scratch);
    g_autoptr(Json) document = json_parse(program_output(run));
    ck_assert_int_eq(cost_of(document, "parse_row", "total_bytes"), 2700);
}

TEST(a_program_with_no_malloc_is_refused)
{
    SKIP_UNLESS_BUILT("chain-go");
    g_autoptr(Program) target = target_start("chain-go");
    g_autoptr(Program) run = program_run("stackshot alloc -p %d", target->pid);
    ck_assert_int_eq(run->status, 1);
    assert_contains(run->err, "no malloc was found");
}
