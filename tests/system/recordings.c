/* record, report, diff, the filters and --on-demand. */
#include <signal.h>
#include <sys/stat.h>

#include "support/document.h"
#include "support/suites.h"

static Json *report_on(const char *directory, const char *arguments)
{
    g_autoptr(Program) run =
        program_run("env -C %s stackshot report -f json %s", directory, arguments);
    return json_parse(program_output(run));
}

static void record(const char *directory, const char *command, const char *options)
{
    g_autoptr(Program) target = target_start("%s", command);
    g_autoptr(Program) run =
        program_run("env -C %s stackshot record -p %d %s", directory, target->pid, options);
    program_output(run);
}

TEST_EACH(a_recording_gives_what_the_live_run_gave, 4)
{
    static const char *const commands[] = {"costs convoy", "deadlock ring", "changing storm",
                                           "arguments-gcc-O0"};
    static const char *const extensions[] = {"txt",   "json",       "folded", "html",
                                             "pprof", "speedscope", "trace"};
    g_autoptr(Scratch) directory = scratch_new();
    g_autoptr(GString) live = g_string_new(_i == 3 ? "--args" : "");
    g_autoptr(GString) later = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(extensions); i++) {
        g_string_append_printf(live, " -o live.%s", extensions[i]);
        g_string_append_printf(later, " -o later.%s", extensions[i]);
    }
    record(directory, commands[_i], g_string_append(live, " -n 60 -r 200 --tree -o a.shot")->str);
    g_autoptr(Program) copy = program_run("env -C %s stackshot report a.shot -o b.shot", directory);
    g_autoptr(Program) run = program_run("env -C %s stackshot report %s --tree %s", directory,
                                         _i % 2 ? "a.shot" : "b.shot", later->str);
    program_output(run);
    for (size_t i = 0; i < G_N_ELEMENTS(extensions); i++) {
        g_autoptr(Program) comparison =
            program_run("cmp %1$s/live.%2$s %1$s/later.%2$s", directory, extensions[i]);
        ck_assert_msg(comparison->status == 0, "%s", comparison->out);
    }
}

TEST(version_1_still_opens_whole)
{
    g_autoptr(Json) document = report_on(SOURCE_DIR "/tests/data", "version-1.shot");
    ck_assert_int_eq(number_at(document, "summary.snapshots"), 20);
    ck_assert_int_eq(cost_of(document, "log_line", "total"), 100);
    assert_contains(text_at(document, "findings.0.text"),
                    "mutex log_lock, in log_line, targets/costs.c:");
    assert_contains(text_at(document, "findings.0.site.source"), "pthread_mutex_lock(&log_lock);");
    ck_assert_uint_eq(length_at(document, "notes"), 0);
}

static const char *const released[] = {"contention", "deadlock", "alloc", "heap"};

/* The first release made each recording, and the folded stacks beside it. */
TEST_EACH(released_recordings_give_the_same_counts, G_N_ELEMENTS(released))
{
    g_autofree char *expected =
        file_text(SOURCE_DIR "/tests/data/version-1-%s.folded", released[_i]);
    g_autoptr(Program) run = program_run(
        "stackshot report -a -f folded " SOURCE_DIR "/tests/data/version-1-%s.shot", released[_i]);
    ck_assert_str_eq(program_output(run), expected);
}

TEST(a_recording_is_private_and_survives_a_run_that_fails_to_start)
{
    g_autoptr(Scratch) directory = scratch_new();
    record(directory, "costs spread", "-n 5 -r 100");
    g_autofree char *path = g_build_filename(directory, "stackshot.shot", NULL);
    struct stat info;
    ck_assert(stat(path, &info) == 0 && (info.st_mode & 0777) == 0600);
    static const char *const failing[] = {"record -- ./absent", "record -p 4194304",
                                          "report stackshot.shot -o stackshot.shot"};
    for (size_t i = 0; i < G_N_ELEMENTS(failing); i++) {
        g_autoptr(Program) run = program_run("env -C %s stackshot %s", directory, failing[i]);
        ck_assert_int_ne(run->status, 0);
    }
    g_autoptr(Json) document = report_on(directory, "");
    ck_assert_int_eq(number_at(document, "summary.snapshots"), 5);
}

static bool has_named_samples(const char *directory)
{
    g_autoptr(Program) run = program_run("stackshot report -f folded %s/stackshot.shot", directory);
    return strstr(run->out, "handle_request;validate") != NULL;
}

TEST(a_killed_recorder_leaves_a_file_with_names_and_a_warning)
{
    g_autoptr(Scratch) directory = scratch_new();
    g_autoptr(Program) target = target_start("costs spread");
    g_autoptr(Program) recorder =
        program_start("env -C %s stackshot record -p %d", directory, target->pid);
    AWAIT(has_named_samples(directory));
    kill(recorder->pid, SIGKILL);
    program_wait(recorder);
    g_autoptr(Json) document = report_on(directory, "");
    assert_contains(text_at(document, "notes.0"), "is cut short");
    ck_assert_int_gt(cost_of(document, "validate", "total"), 0);
}

TEST(a_full_disk_ends_the_recording_and_keeps_it)
{
    g_autoptr(Scratch) directory = scratch_new();
    g_autoptr(Program) target = target_start("costs spread");
    g_autoptr(Program) run = program_run(
        "env -C %s prlimit --fsize=6000 stackshot record -r 500 -p %d", directory, target->pid);
    ck_assert_int_eq(run->status, 1);
    assert_contains(run->err, "can still be read");
    g_autoptr(Json) document = report_on(directory, "");
    assert_contains(text_at(document, "notes.0"), "is cut short");
}

TEST(an_unchanged_thread_costs_nothing_per_snapshot)
{
    g_autoptr(Scratch) directory = scratch_new();
    g_autoptr(Program) target = target_start("awkward crowd 100");
    AWAIT(count_threads_in(target->pid, "S") == 101);
    g_autoptr(Program) run = program_run(
        "sh -c 'stackshot record -p %d -n 50 -r 500 -o - | zcat | grep \"^.[0-9]\" | tail -n 1'",
        target->pid);
    ck_assert_uint_le(count_occurrences(program_output(run), ","), 4 + 2); /* one thread spins */
}

TEST(recordings_come_through_a_pipe_and_merge)
{
    g_autoptr(Scratch) directory = scratch_new();
    record(directory, "costs convoy", "-n 20 -r 200 -o a.shot");
    g_autoptr(Program) run = program_run("sh -c 'stackshot record -o - -- sh -c \"echo noise; "
                                         "sleep 0.2\" | stackshot report -f json -'");
    g_autoptr(Json) piped = json_parse(program_output(run));
    ck_assert_int_gt(number_at(piped, "summary.snapshots"), 0);

    g_autoptr(Json) one = report_on(directory, "a.shot");
    g_autoptr(Json) two = report_on(directory, "a.shot a.shot");
    ck_assert_int_eq(cost_of(two, "flush_log", "total"), 2 * cost_of(one, "flush_log", "total"));
    assert_contains(text_at(two, "findings.0.text"), "Its holder was asleep in flush_log");
}

TEST(filters_change_what_is_counted_but_not_who_holds_a_lock)
{
    g_autoptr(Scratch) directory = scratch_new();
    record(directory, "costs convoy", "-n 100 -r 200");
    g_autoptr(Json) all = report_on(directory, "--show all");
    long flushes = cost_of(all, "flush_log", "total"), samples = number_at(all, "summary.samples");
    long running = number_at(all, "summary.running");
    g_autofree char *one_thread =
        g_strdup_printf("--tid %ld,1", number_at(all, "snapshots.0.threads.2.tid"));
    g_autofree char *window = g_strdup_printf(
        "--from %.9f --to %.9f", ((double)number_at(all, "snapshots.10.time_ns") - 5) / 1e9,
        ((double)number_at(all, "snapshots.29.time_ns") + 5) / 1e9);
    const struct {
        const char *options;
        long samples;
    } cases[] = {
        {"--focus ^flush", flushes},
        {"--ignore ^flush", samples - flushes},
        {"--state waiting", samples - running},
        {"--thread 'w*r'", samples},
        {"--thread costs", 100},
        {"--thread none", 0},
        {one_thread, 100},
        {window, 20 * 5},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Json) filtered = report_on(directory, cases[i].options);
        ck_assert_msg(number_at(filtered, "summary.samples") == cases[i].samples, "%s",
                      cases[i].options);
    }
    g_autoptr(Json) waiters = report_on(directory, "--ignore ^flush");
    assert_contains(text_at(waiters, "findings.0.text"), "Its holder was asleep in flush_log");

    g_autoptr(Program) target = target_start("costs convoy");
    g_autoptr(Json) live = sample(target, "-n 20 -r 200 --focus flush_log");
    ck_assert_int_eq(number_at(live, "summary.samples"), cost_of(live, "flush_log", "total"));
}

static void write_file(const char *directory, const char *name, const char *text, gssize size)
{
    g_autofree char *path = g_build_filename(directory, name, NULL);
    ck_assert(g_file_set_contents(path, text, size, NULL));
}

TEST_EACH(folded_stacks_read_alike_however_they_were_saved, 3)
{
    static const char *const texts[] = {
        "main;parse;operator new(unsigned long) 30\nmain;work 70\n",
        "\xef\xbb\xbfmain;parse;operator new(unsigned long) 30\r\n\r\nmain;work\t70 ",
        ("# comment\nmain;work 60\rmain;parse;operator new(unsigned long)  30.0\nmain;work "
         "10\nmain;never 0\n"),
    };
    g_autoptr(Scratch) directory = scratch_new();
    write_file(directory, "in", texts[_i], -1);
    g_autoptr(Program) run = program_run("stackshot report %s/in -f folded", directory);
    ck_assert_str_eq(program_output(run), texts[0]);
}

TEST_EACH(a_file_that_cannot_be_read_gets_its_cause, 9)
{
    static const char *const cases[][2] = {
        {"true >in", "has no samples"},
        {"cp /bin/true in", "neither a recording nor folded"},
        {"echo main 1,234 >in", "line 1 does not end with a plain count"},
        {"printf \"a 1 2\\nb 3 4\" >in", "two numbers"},
        {"echo {\\\"a\\\":1} >in", "not a recording"},
        {"zcat $V | sed s/version\\\":1/version\\\":2/ >in", "version 2"},
        {"zcat $V | sed 9s/,/,,/ >in", "damaged at line 9"},
        {"head -c -8 $V >in; echo 12345678 >>in", "corrupt"},
        {"head -c 20M /dev/zero | gzip >in", "limit of 16 MiB"},
    };
    g_autoptr(Scratch) directory = scratch_new();
    g_autoptr(Program) run = program_run(
        "env -C %s V=" SOURCE_DIR "/tests/data/version-1.shot sh -c '%s; stackshot report in'",
        directory, cases[_i][0]);
    ck_assert_int_eq(run->status, 1);
    assert_contains(run->err, cases[_i][1]);
}

static Program *report_with(const char *old, const char *new)
{
    return program_run("sh -c 'zcat " SOURCE_DIR
                       "/tests/data/version-1-contention.shot | sed s/\\\"%s\\\"/\\\"%s\\\"/ | "
                       "stackshot report -'",
                       old, new);
}

TEST_EACH(a_name_from_a_newer_stackshot_is_not_called_damage, 6)
{
    static const char *const cases[][2] = {
        {"mutex", "kind of wait"},   {"sleeping", "thread state"}, {"complete", "end of a stack"},
        {"cfi", "way of unwinding"}, {"attached", "origin"},       {"nanoseconds", "unit"},
    };
    g_autoptr(Program) run = report_with(cases[_i][0], "novel");
    g_autofree char *cause = g_strdup_printf("has the %s \"novel\"", cases[_i][1]);
    ck_assert_int_eq(run->status, 1);
    assert_contains(run->err, "is from a newer stackshot");
    assert_contains(run->err, cause);
}

TEST(a_detail_from_a_newer_stackshot_gets_a_note)
{
    g_autoptr(Program) run = report_with("none", "novel");
    assert_contains(program_output(run), "Note: The recording is from a newer stackshot");
}

/* Most changes keep the JSON valid, so that they reach what is behind the parser. */
static void mutate(GRand *random, GString *text)
{
    static const char *const numbers[] = {
        "0", "1", "2", "-1", "-2", "7", "null", "99999", "9223372036854775807"};
    size_t at = (size_t)g_rand_int_range(random, 0, (int)text->len);
    at += strcspn(text->str + at, "0123456789");
    int choice = g_rand_int_range(random, 0, 12);
    if (choice < (int)G_N_ELEMENTS(numbers))
        g_string_insert(
            g_string_erase(text, (gssize)at, (gssize)strspn(text->str + at, "0123456789")),
            (gssize)at, numbers[choice]);
    else if (choice == 9)
        g_string_replace(text, "\"sleeping\"", g_rand_boolean(random) ? "\"stopped\"" : "\"disk\"",
                         2);
    else if (choice == 10)
        g_string_replace(text, "false", "true", (unsigned)g_rand_int_range(random, 1, 20));
    else
        g_string_truncate(text, MAX(at, 1));
}

TEST_EACH(mutated_files_give_a_report_or_a_message, 2)
{
    g_autoptr(Scratch) directory = scratch_new();
    g_autoptr(Program) original = program_run("%s " SOURCE_DIR "/tests/data/version-1.shot",
                                              _i ? "stackshot report -f folded" : "zcat");
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    int reports = 0;
    for (int round = fuzz_rounds(150); round > 0; round--) {
        g_autoptr(GString) text = g_string_new(program_output(original));
        for (int count = g_rand_int_range(random, 1, 4); count > 0; count--)
            mutate(random, text);
        write_file(directory, "in", text->str, (gssize)text->len);
        g_autoptr(Program) run = program_run(
            "env -C %s stackshot report in --tree --by thread -o a.txt -o a.json -o a.html "
            "-o a.trace -o a.pprof -o a.shot",
            directory);
        ck_assert_msg((run->status == 0 && !run->err[0]) ||
                          (run->status == 1 && g_str_has_prefix(run->err, "stackshot: ")),
                      "round %d: status %d: %.2000s", round, run->status, run->err);
        reports += run->status == 0;
    }
    ck_assert_int_gt(reports, 10);
}

static const Json *change_of(const Json *document, const char *function)
{
    FOR_EACH (row, document, "functions")
        if (g_str_equal(text_at(row, "function"), function))
            return row;
    ck_abort_msg("the difference has no row for %s", function);
    return NULL;
}

TEST(a_difference_tells_change_from_sampling_error)
{
    g_autoptr(Scratch) directory = scratch_new();
    write_file(directory, "before", "main;parse 500\nmain;steady 300\nmain;sort 200\n", -1);
    write_file(directory, "after", "main;parse 50\nmain;steady 160\nmain;sort 290\n", -1);
    g_autoptr(Program) run =
        program_run("env -C %s stackshot diff before after -o - -o a.json", directory);
    ck_assert(g_pattern_match_simple(
        "*Within sampling error*+2.0*steady*Shrank*-40.0*parse*Grew*+38.0*sort\n",
        program_output(run)));
    g_autofree char *text = file_text("%s/a.json", directory);
    g_autoptr(Json) document = json_parse(text);
    ck_assert(!flag_at(change_of(document, "steady"), "significant"));
    ck_assert_double_eq_tol(real_at(change_of(document, "parse"), "margin"), 0.0427, 0.001);
    g_autoptr(Program) page =
        program_run("env -C %s stackshot diff before after -f html", directory);
    ck_assert_int_eq(page->status, 2);
}

static long switches_of(pid_t pid)
{
    return status_number(pid, "voluntary_ctxt_switches") +
           status_number(find_thread(pid, "sampler"), "voluntary_ctxt_switches");
}

TEST_EACH(on_demand_takes_one_snapshot_for_each_request, 3)
{
    static const char *const inputs[] = {"", "</dev/null", "<&-"};
    g_autoptr(Program) target = target_start("costs spread");
    g_autoptr(Program) run =
        program_start("stackshot -p %d --on-demand %s", target->pid, inputs[_i]);
    AWAIT(find_thread(run->pid, "sampler"));
    kill(run->pid, SIGUSR1);
    program_await_line(run, "Snapshot 1,");
    program_await_line(run, "handle_request");
    if (_i == 0)
        program_send(run, "\n");
    else
        kill(run->pid, SIGUSR1);
    program_await_line(run, "Snapshot 2,");
    program_await_line(run, "Idle throughout");

    /* The idle stackshot must not wake while a second one samples for 0.3 s. */
    AWAIT(count_threads_in(run->pid, "R") == 0 &&
          state_of(find_thread(run->pid, "sampler")) == 'S');
    long switches = switches_of(run->pid);
    json_decref(sample(target, "-d 0.3"));
    ck_assert_int_le(switches_of(run->pid), switches + 1);
    kill(run->pid, SIGINT);
    assert_contains(program_output(run), "2 samples of 1 thread");
    assert_lacks(run->out, "Snapshot 1,");
}
