/* Stalls of a real event loop, in a report and under `stackshot watch`. */
#include <glib/gstdio.h>
#include <signal.h>

#include "support/document.h"
#include "support/suites.h"

static const struct {
    const char *request, *cause, *words;
} kinds[] = {
    {"work\n", "work", "rebuild_index"},
    {"sleep\n", "sleep", "in back_off"},
    {"lock\n", "lock", "mutex cache_lock"},
};

/* The loop wakes every 10 ms. */
static void await_turns(const Program *target, long count)
{
    long before = status_number(target->pid, "voluntary_ctxt_switches");
    AWAIT(status_number(target->pid, "voluntary_ctxt_switches") > before + count);
}

/* Returns how long the target says that it stalled. */
static double stall(Program *target, const char *request)
{
    program_send(target, request);
    g_autofree char *answer = program_read_line(target);
    return g_ascii_strtod(answer, NULL);
}

TEST_EACH(a_report_gives_a_stall_its_length_and_its_cause, G_N_ELEMENTS(kinds))
{
    g_autoptr(Program) target = target_start("stalling");
    g_autoptr(Program) run = program_start("stackshot -p %d -d 5m -r 100 -f json", target->pid);
    await_sampling(run);
    await_turns(target, 60);
    double true_ns = stall(target, kinds[_i].request);
    await_turns(target, 60);
    kill(run->pid, SIGTERM);
    g_autoptr(Json) document = json_parse(program_output(run));
    assert_contains(text_at(document, "findings.0.text"), kinds[_i].words);
    ck_assert_str_eq(text_at(document, "findings.0.kind"), "stall");
    ck_assert_double_eq_tol((double)number_at(document, "findings.0.duration_ns"), true_ns,
                            0.2 * true_ns);
    ck_assert_int_gt(number_at(document, "findings.0.start_ns"), 0);
}

static Program *start_watch(const Program *target, const char *options)
{
    Program *watch =
        program_start("stackshot watch -p %d -f json --stall 200ms %s", target->pid, options);
    /* It is in its loop once it has slept a few times. */
    AWAIT(status_number(watch->pid, "voluntary_ctxt_switches") > 8);
    return watch;
}

static Json *next_entry(Program *watch, const char *kind)
{
    g_autofree char *line = program_read_line(watch);
    Json *entry = json_parse(line);
    ck_assert_msg(g_str_equal(text_at(entry, "kind"), kind), "not %s: %s", kind, line);
    return entry;
}

static void assert_no_more_entries(Program *watch)
{
    kill(watch->pid, SIGTERM);
    ck_assert_str_eq(program_output(watch), "");
}

TEST_EACH(watch_reports_a_stall_once_with_its_length_and_its_cause, G_N_ELEMENTS(kinds))
{
    g_autoptr(Program) target = target_start("stalling");
    g_autoptr(Program) watch = start_watch(target, "");
    double true_ns = stall(target, kinds[_i].request);
    g_autoptr(Json) entry = next_entry(watch, "stall");
    assert_contains(text_at(entry, "text"), kinds[_i].words);
    ck_assert_str_eq(text_at(entry, "cause"), kinds[_i].cause);
    ck_assert_double_eq_tol((double)number_at(entry, "duration_ns"), true_ns, 0.2 * true_ns);
    await_turns(target, 60);
    assert_no_more_entries(watch);
}

TEST(watch_reports_a_hang_once_and_says_when_it_ends)
{
    g_autoptr(Program) target = target_start("stalling");
    g_autoptr(Program) watch = start_watch(target, "");
    kill(target->pid, SIGSTOP);
    g_autoptr(Json) hang = next_entry(watch, "hang");
    assert_contains(text_at(hang, "text"), "stopped by a signal");
    kill(target->pid, SIGCONT);
    g_autoptr(Json) end = next_entry(watch, "ended");
    ck_assert_str_eq(text_at(end, "cause"), "hang");
    assert_no_more_entries(watch);
}

TEST(watch_reports_a_deadlock_and_ends_with_its_process)
{
    g_autoptr(Program) target = target_start("stalling");
    g_autoptr(Program) watch = start_watch(target, "");
    program_send(target, "deadlock\n");
    g_autoptr(Json) deadlock = next_entry(watch, "deadlock");
    assert_contains(text_at(deadlock, "text"), "cache_lock");
    kill(target->pid, SIGKILL);
    g_autoptr(Json) end = next_entry(watch, "ended");
    assert_contains(text_at(end, "text"), "has exited");
    ck_assert_str_eq(program_output(watch), "");
}

static char *write_megabyte(const char *directory, const char *name)
{
    char *path = g_build_filename(directory, name, NULL);
    g_autofree char *bytes = g_strnfill(1000000, 'x');
    ck_assert(g_file_set_contents(path, bytes, -1, NULL));
    return path;
}

TEST(watch_saves_the_seconds_around_a_stall_and_deletes_only_its_own_oldest)
{
    g_autoptr(Scratch) directory = scratch_new();
    g_autofree char *old = write_megabyte(directory, "watch-20200101T000000.000000Z-1.shot");
    g_autofree char *other = write_megabyte(directory, "mine.shot");
    g_autofree char *options = g_strdup_printf("--save %s --save-limit 1", directory);
    g_autoptr(Program) target = target_start("stalling");
    g_autoptr(Program) watch = start_watch(target, options);
    await_turns(target, 100);
    stall(target, "sleep\n");
    g_autoptr(Json) entry = next_entry(watch, "stall");
    g_autoptr(Program) report =
        program_run("stackshot report %s -f json", text_at(entry, "recording"));
    g_autoptr(Json) document = json_parse(program_output(report));
    ck_assert_str_eq(text_at(document, "findings.0.kind"), "stall");
    ck_assert(!g_file_test(old, G_FILE_TEST_EXISTS));
    ck_assert(g_file_test(other, G_FILE_TEST_EXISTS));
    g_autoptr(Program) page =
        program_run("stackshot report %s -f html", text_at(entry, "recording"));
    assert_contains(program_output(page), "during a stall of thread");
}

TEST_EACH(watch_says_nothing_of_a_batch_job_or_an_idle_pool, 2)
{
    g_autoptr(Program) target = target_start("costs %s", _i ? "idle" : "spread");
    g_autoptr(Program) watch = program_run("stackshot watch -p %d -d 4", target->pid);
    ck_assert_str_eq(program_output(watch), "");
}
