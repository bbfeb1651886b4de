/* --calls: counting the calls of a function. */
#include <signal.h>
#include <unistd.h>

#include "support/document.h"
#include "support/suites.h"

TEST_EACH(calls_are_exact_from_constructors_to_late_threads_and_forks, 2)
{
    SKIP_UNLESS_BUILT(_i ? "counted-i386" : "counted");
    SKIP_WITHOUT_BREAKPOINTS();
    g_autoptr(Json) document = sample_run(
        "--calls tick --calls getppid --calls slow_step -- counted%s", _i ? "-i386" : "");
    ck_assert_int_eq(cost_of(document, "tick", "calls"), 4001);
    ck_assert_int_eq(cost_of(document, "getppid", "calls"), 4000);
    ck_assert_int_eq(cost_of(document, "slow_step", "calls"), 100);
    ck_assert(json_is_null(json_at(summary_row(document, "main"), "calls")));
    ck_assert_int_gt(cost_of(document, "slow_step", "ns_per_call"), 3000000);
    g_autofree char *notes = json_dumps(json_at(document, "notes"), 0);
    assert_contains(notes, "Counting cost the process");
}

TEST(calls_of_a_running_process_survive_in_a_recording)
{
    SKIP_WITHOUT_BREAKPOINTS();
    g_autoptr(Scratch) scratch = scratch_new();
    g_autoptr(Program) target = target_start("counted wait");
    g_autoptr(Program) recorder =
        program_start("stackshot record -p %d --calls tick --calls sometimes_inlined -o %s/a.shot",
                      target->pid, scratch);
    await_sampling(recorder);
    program_send(target, "\n");
    ck_assert_int_eq(program_wait(target), 0);
    ck_assert_int_eq(program_wait(recorder), 0);
    g_autoptr(Program) json = program_run("stackshot report -f json %s/a.shot", scratch);
    g_autoptr(Json) document = json_parse(program_output(json));
    ck_assert_int_eq(cost_of(document, "tick", "calls"), 3000);
    ck_assert_int_eq(cost_of(document, "sometimes_inlined", "calls"), 1);
    g_autoptr(Program) text = program_run("stackshot report %s/a.shot", scratch);
    assert_contains(program_output(text), " Calls ");
    assert_contains(text->out, " 3,000 ");
    assert_contains(text->out, "Calls of sometimes_inlined that the compiler");
}

TEST(a_mono_method_is_counted)
{
    SKIP_WITHOUT_BREAKPOINTS();
    SKIP_UNLESS_BUILT("managed.exe");
    g_autoptr(Program) target = target_start("mono $STACKSHOT_TARGETS/managed.exe count");
    g_autoptr(Program) run =
        program_start("stackshot -f json -r 100 -p %d --calls Program:Tick", target->pid);
    await_sampling(run);
    program_send(target, "\n");
    g_autoptr(Json) document = json_parse(program_output(run));
    ck_assert_int_eq(cost_of(document, "Shop.Program:Tick()", "calls"), 777);
}

TEST(killing_the_counter_leaves_the_process_unharmed)
{
    SKIP_WITHOUT_BREAKPOINTS();
    g_autoptr(Program) target = target_start("counted wait");
    g_autoptr(Program) run = program_start("stackshot -r 100 -p %d --calls tick", target->pid);
    await_sampling(run);
    kill(run->pid, SIGKILL);
    program_wait(run);
    program_send(target, "\n");
    ck_assert_int_eq(program_wait(target), 0);
}

TEST(an_unprivileged_user_can_count)
{
    SKIP_UNLESS_ROOT();
    SKIP_UNLESS(anyone_can_set_breakpoints(), NO_BREAKPOINTS);
    g_autoptr(Scratch) scratch = scratch_with_programs("counted");
    g_autoptr(Program) run = program_run(
        AS_NOBODY "%1$s/stackshot run -f json -o - --calls tick -- %1$s/counted", scratch);
    g_autoptr(Json) document = json_parse(program_output(run));
    ck_assert_int_eq(cost_of(document, "tick", "calls"), 4001);
}

static const struct {
    const char *options, *message;
    int status;
} refusals[] = {
    {"--calls no_such_thing", "has no function no_such_thing", 1},
    {"--calls last_of", "a loop begins at its first instruction", 1},
    {"--calls strlen", "strlen cannot be counted", 1},
    {"--calls a --calls b --calls c --calls d --calls e", "4 functions at a time", 2},
};

TEST_EACH(what_cannot_be_counted_is_refused, G_N_ELEMENTS(refusals))
{
    SKIP_UNLESS(!ON_AARCH64, NO_BREAKPOINTS);
    g_autoptr(Program) target = target_start("counted wait");
    g_autoptr(Program) run = program_run("stackshot -p %d %s", target->pid, refusals[_i].options);
    ck_assert_int_eq(run->status, refusals[_i].status);
    assert_contains(run->err, refusals[_i].message);
}

TEST_EACH(a_cpu_without_breakpoints_is_refused_before_the_program_runs, 2)
{
    SKIP_UNLESS(ON_AARCH64, ONLY_ON_AARCH64);
    g_autoptr(Program) run =
        program_run("stackshot %s -- echo ran", _i ? "alloc" : "run --calls malloc");
    ck_assert_int_eq(run->status, 2);
    ck_assert_str_eq(run->out, "");
    assert_contains(run->err, "x86-64 only");
}
