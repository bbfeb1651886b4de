/* stackshot alloc. */
#include <signal.h>
#include <unistd.h>

#include "support/document.h"
#include "support/suites.h"

static Json *watch_run(const char *command)
{
    g_autoptr(Program) run = program_run("stackshot alloc -f json -o - -- %s", command);
    return json_parse(program_output(run));
}

/* NULL if it had to estimate: an unprivileged user's buffer is small, and fills on a busy machine.
 */
static Json *watch_run_exactly(const char *command)
{
    g_autoptr(Json) document = watch_run(command);
    return json_is_false(json_at(document, "summary.estimated")) ? g_steal_pointer(&document)
                                                                 : NULL;
}

static double bytes_of(const Json *document, const char *function)
{
    return (double)cost_of(document, function, "total_bytes");
}

/* Waits until the `rows` target has made that many more pairs. */
static void await_pairs(Program *target, long more)
{
    long first = -1, pairs = 0;
    AWAIT(({
        kill(target->pid, SIGUSR1);
        g_autofree char *line = program_read_line(target);
        parse_numbers(line, &pairs, 1);
        first = first < 0 ? pairs : first;
        pairs - first >= more;
    }));
}

TEST_EACH(few_allocations_are_exact_and_go_to_the_caller_that_asked, 2)
{
    SKIP_UNLESS_BUILT(_i ? "rows-i386" : "rows");
    SKIP_UNLESS(can_set_breakpoints(), NO_BREAKPOINTS);
    g_autoptr(Json) document = NULL;
    AWAIT((document = watch_run_exactly(_i ? "rows-i386 50 0" : "rows 50 0")));
    ck_assert_int_eq(cost_of(document, "parse_row", "total_bytes"), 45000);
    ck_assert_int_eq(cost_of(document, "parse_header", "total_bytes"), 5000);
    ck_assert_int_eq(cost_of(document, "use_other_doors", "total_bytes"), 10000);
    ck_assert_int_eq(cost_of(document, "use_other_doors", "total"), 3);
    g_autofree char *expected = g_strdup_printf("rows.c:%d: 45 kB in 50 allocations, via list_new",
                                                marked_line("rows.c", "row"));
    assert_contains(text_at(document, "findings.0.text"), expected);
}

static const char *const busy_programs[] = {"rows 100000 5000", "rows 50000 8000 3000"};

/* The margin is twice the one that the benchmark holds it to. */
TEST_EACH(many_allocations_are_estimated_without_aliasing, G_N_ELEMENTS(busy_programs))
{
    SKIP_UNLESS(can_set_breakpoints(), NO_BREAKPOINTS);
    g_autoptr(Json) document = watch_run(busy_programs[_i]);
    long pairs;
    parse_numbers(busy_programs[_i] + strlen("rows "), &pairs, 1);
    ck_assert(json_is_true(json_at(document, "summary.estimated")));
    ck_assert_double_eq_tol(bytes_of(document, "parse_row") / bytes_of(document, "parse_header"), 9,
                            1);
    ck_assert_double_eq_tol(bytes_of(document, "list_new") / (double)pairs, 1000, 300);
    assert_contains(text_at(document, "findings.0.text"), ": about ");
}

TEST(the_brief_bursts_of_a_pool_are_seen_to_their_ends)
{
    SKIP_UNLESS(geteuid() == 0, "needs root");
    SKIP_UNLESS(can_set_breakpoints(), NO_BREAKPOINTS);
    g_autoptr(Program) target = target_start("bursts 50 20");
    g_autoptr(Program) run = program_start("stackshot alloc -f json -d 5m -p %d", target->pid);
    await_sampling(run);
    program_send(target, "\n");
    g_autoptr(Json) document = json_parse(program_output(run));
    /* Each made a megabyte. The kernel's time swells both estimates, most on a busy machine. */
    double begun = bytes_of(document, "begin_request"), ended = bytes_of(document, "end_request");
    ck_assert_msg(begun > 5e5 && begun < 3e7 && ended > begun / 4 && ended < begun * 4,
                  "%.0f and %.0f bytes", begun, ended);
}

TEST(a_loop_that_only_allocates_keeps_its_shares)
{
    SKIP_UNLESS(can_set_breakpoints(), NO_BREAKPOINTS);
    g_autoptr(Scratch) scratch = scratch_new();
    g_autoptr(Program) target = target_start("rows 0 0");
    g_autoptr(Program) run =
        program_run("stackshot alloc -p %d -d 1 -o - -o %s/a.shot", target->pid, scratch);
    assert_contains(program_output(run), "The totals are rough");
    g_autoptr(Program) again = program_run("stackshot report %s/a.shot", scratch);
    ck_assert_str_eq(program_output(again), run->out);
    g_autoptr(Program) json = program_run("stackshot report -f json %s/a.shot", scratch);
    g_autoptr(Json) document = json_parse(program_output(json));
    ck_assert_double_eq_tol(bytes_of(document, "parse_row") / bytes_of(document, "parse_header"), 9,
                            1);
}

/* A breakpoint that stayed on would make these pairs take minutes. */
TEST_EACH(a_watcher_that_is_killed_or_stopped_slows_nothing, 2)
{
    SKIP_UNLESS(can_set_breakpoints(), NO_BREAKPOINTS);
    g_autoptr(Program) target = target_start("rows 0 0");
    g_autoptr(Program) run =
        program_start("stackshot alloc -p %d -d 5m --overhead 1000", target->pid);
    await_sampling(run);
    await_pairs(target, 100000);
    kill(run->pid, _i ? SIGSTOP : SIGKILL);
    await_pairs(target, 20000000);
}

TEST(jemalloc_is_watched)
{
    SKIP_UNLESS(can_set_breakpoints(), NO_BREAKPOINTS);
    g_autoptr(Program) target = target_start("env LD_PRELOAD=libjemalloc.so.2 rows 0 5000");
    g_autoptr(Program) run = program_run("stackshot alloc -f json -d 0.5 -p %d", target->pid);
    g_autoptr(Json) document = json_parse(program_output(run));
    assert_contains(run->out, "libjemalloc");
    ck_assert_double_eq_tol(bytes_of(document, "parse_row") / bytes_of(document, "parse_header"), 9,
                            1);
}

TEST(managed_allocations_have_their_class)
{
    SKIP_UNLESS(can_set_breakpoints(), NO_BREAKPOINTS);
    SKIP_UNLESS_BUILT("managed.exe");
    g_autoptr(Program) target = target_start("mono $STACKSHOT_TARGETS/managed.exe churn");
    g_autoptr(Program) run = program_run("stackshot alloc -f json -d 2 -p %d", target->pid);
    g_autoptr(Json) document = json_parse(program_output(run));
    assert_contains(text_at(document, "findings.0.text"), "Shop.Program:Churn()");
    assert_contains(text_at(document, "findings.0.text"), " Shop.Node");
}

TEST(strings_that_mono_makes_itself_are_seen)
{
    SKIP_UNLESS(can_set_breakpoints(), NO_BREAKPOINTS);
    SKIP_UNLESS_BUILT("managed.exe");
    g_autoptr(Program) target = target_start("mono $STACKSHOT_TARGETS/managed.exe async");
    g_autoptr(Program) run = program_run("stackshot alloc -f json -d 2 -p %d", target->pid);
    g_autoptr(Json) document = json_parse(program_output(run));
    ck_assert_int_gt(
        cost_of(document, "string", "self") + cost_of(document, "System.String", "self"), 100);
}

TEST(an_unprivileged_user_can_watch)
{
    SKIP_UNLESS(geteuid() == 0, "needs root, to become another user");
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
