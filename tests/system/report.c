/* The text report and the other formats, from real processes. */
#include "analysis/text.h"
#include "support/document.h"
#include "support/suites.h"

static void assert_fits_100_columns(const char *text)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++)
        ck_assert_msg(display_width(*line) <= 100, "too wide: %s", *line);
}

static Program *start_server(void)
{
    Program *server = target_start("server");
    AWAIT(count_threads_in(server->pid, "S") >= 198);
    return server;
}

TEST(ten_snapshots_of_200_threads_are_a_short_read)
{
    g_autoptr(Program) server = start_server();
    g_autoptr(Program) run = program_run("stackshot -p %d", server->pid);
    const char *text = program_output(run);
    assert_contains(text, "200 threads, 10 snapshots");
    assert_contains(text, "pthread_mutex_lock(&log_lock);");
    assert_contains(text, "as [");
    assert_contains(text, "Idle throughout: 160 threads");
    assert_contains(text, "10 threads (timer-40, timer-41, …) in pthread_cond_wait < timer_loop");
    assert_contains(text, "400 samples of 40 threads");
    assert_lacks(strstr(text, "Call summary"), "timer_loop");
    assert_lacks(text, "start_thread");
    assert_lacks(text, "\033");
    ck_assert_uint_le(count_occurrences(text, "\n"), 200);
    assert_fits_100_columns(text);
}

TEST(all_threads_prints_and_counts_every_one)
{
    g_autoptr(Program) server = start_server();
    g_autoptr(Program) run =
        program_run("stackshot -p %d --samples 20 -r 200 --all-threads", server->pid);
    const char *text = program_output(run);
    ck_assert_uint_eq(count_occurrences(text, "\n      timer_loop "), 20 * 10);
    ck_assert_uint_eq(count_occurrences(text, "\n      _start "), 20);
    assert_contains(text, "4000 samples of 200 threads");
    assert_lacks(text, "as [");
    assert_fits_100_columns(text);
}

TEST_EACH(long_cpp_names_keep_their_own_name, 4)
{
    g_autoptr(Program) target = target_start(_i % 2 ? "names-clang" : "names-gcc");
    AWAIT(count_threads_in(target->pid, "S") == 2);
    g_autoptr(Program) run =
        program_run("stackshot -p %d -n 1 %s", target->pid, _i < 2 ? "" : "-a");
    assert_contains(program_output(run), ">::visit");
    assert_fits_100_columns(run->out);
}

TEST(a_process_that_is_all_idle_is_still_shown_once)
{
    g_autoptr(Program) target = program_start("sleep 1000");
    AWAIT(find_thread(target->pid, "sleep") && state_of(target->pid) == 'S');
    g_autoptr(Program) run = program_run("stackshot -p %d -n 10 -r 200", target->pid);
    assert_contains(program_output(run), "no thread was paused");
    assert_contains(run->out, "Snapshots 2 to 10: the same");
    assert_contains(run->out, "10 samples of 1 thread, 0% running and 100% waiting");
}

TEST(a_long_run_shows_a_few_snapshots_and_sums_up_all)
{
    g_autoptr(Program) target = target_start("chain-gcc-O2");
    g_autoptr(Json) document = sample(target, "-n 200 -r 1000 --show 5");
    ck_assert_int_eq(length_at(document, "snapshots"), 5);
    ck_assert_int_eq(cost_of(document, "spin_leaf", "self"), 200);
    long previous = -1;
    FOR_EACH (snapshot, document, "snapshots") {
        ck_assert_int_gt(number_at(snapshot, "time_ns"), previous);
        previous = number_at(snapshot, "time_ns");
    }
}

static long sum_counts(const char *folded)
{
    long sum = 0;
    g_auto(GStrv) lines = g_strsplit(folded, "\n", -1);
    for (char **line = lines; *line; line++)
        if (strstr(*line, ";spin_leaf"))
            sum += strtol(strrchr(*line, ' '), NULL, 10);
    return sum;
}

TEST(each_output_takes_its_format_from_its_extension)
{
    g_autoptr(Scratch) scratch = scratch_new();
    g_autoptr(Program) target = target_start("chain-gcc-O2");
    program_free(program_run("seq 100000 > %s/a.json", scratch));
    g_autoptr(Program) run =
        program_run("stackshot -p %1$d -n 7 -r 500 -o %2$s/a.json -o %2$s/a.folded -o %2$s/a.log",
                    target->pid, scratch);
    ck_assert_str_eq(program_output(run), "");

    g_autofree char *json = file_text("%s/a.json", scratch);
    g_autoptr(Json) document = json_parse(json);
    ck_assert_int_eq(number_at(document, "summary.snapshots"), 7);
    g_autofree char *folded = file_text("%s/a.folded", scratch);
    /* On a busy machine, some of the samples end in a further frame, [queued]. */
    assert_contains(folded, ";spinner;outer;middle;inlined_step;spin_leaf");
    ck_assert_int_eq(sum_counts(folded), 7);
    g_autofree char *text = file_text("%s/a.log", scratch);
    assert_contains(text, "Call summary");
}

TEST(the_json_has_every_field_of_the_contract)
{
    g_autoptr(Program) target = target_start("chain-gcc-O2");
    g_autoptr(Json) document = sample(target, "-n 1");
    json_error_t error;
    json_int_t number;
    const char *text;
    int flag;
    Json *any;
    int result = json_unpack_ex(
        document, &error, 0,
        "{s:I, s:[{s:I, s:I, s:[o, {s:I, s:I, s:s, s:s, s:n, s:b, s:n,"
        " s:[{s:s, s:s, s:I, s:b, s:s, s:s, s:s, s:n}]}]}],"
        " s:{s:I, s:I, s:[{s:s, s:I, s:I, s:n}]}, s:[]}",
        "version", &number, "snapshots", "time_ns", &number, "pause_ns", &number, "threads", &any,
        "pid", &number, "tid", &number, "name", &text, "state", &text, "syscall", "complete", &flag,
        "wait", "frames", "function", &text, "file", &text, "line", &number, "inlined", &flag,
        "module", &text, "address", &text, "unwound_by", &text, "args", "summary", "snapshots",
        &number, "samples", &number, "functions", "function", &text, "self", &number, "total",
        &number, "calls", "findings");
    ck_assert_msg(result == 0, "%s", error.text);
    ck_assert_int_eq(number_at(document, "version"), 1);
}

TEST(help_has_examples_and_the_version_is_given)
{
    g_autoptr(Program) help = program_run("stackshot --help");
    assert_contains(program_output(help), "Most often:\n  stackshot -p 4312 ");
    g_autoptr(Program) version = program_run("stackshot --version");
    ck_assert_str_eq(program_output(version), "stackshot " STACKSHOT_VERSION "\n");
}
