/* The page and the exports, in the programs that read them. */
#include "support/document.h"
#include "support/suites.h"

static Scratch *export_convoy(const char *outputs)
{
    Scratch *directory = scratch_new();
    g_autoptr(Program) target = target_start("costs convoy");
    g_autoptr(Program) run =
        program_run("env -C %s stackshot -p %d -n 100 -r 100 %s", directory, target->pid, outputs);
    program_output(run);
    return directory;
}

static void browse(const char *scene, const char *directory, const char *name)
{
    g_autoptr(Program) run =
        program_run("env NODE_PATH=$STACKSHOT_TARGETS/../page/node_modules node " SOURCE_DIR
                    "/tests/page/browse.js %s %s/%s",
                    scene, directory, name);
    program_output(run);
}

TEST(the_page_can_be_explored_by_mouse_and_by_keys)
{
    g_autoptr(Scratch) directory = export_convoy("-o a.html");
    browse("convoy", directory, "a.html");
}

static const char *const recorded_scenes[][2] = {
    {"contention", "contention"}, {"walk", "contention"},   {"addresses", "contention"},
    {"deadlock", "deadlock"},     {"allocations", "alloc"}, {"controls", "contention"},
};

TEST_EACH(the_page_of_a_recording_holds_an_investigation, G_N_ELEMENTS(recorded_scenes))
{
    g_autoptr(Scratch) directory = scratch_new();
    g_autoptr(Program) run =
        program_run("stackshot report " SOURCE_DIR "/tests/data/version-1-%s.shot -o %s/a.html",
                    recorded_scenes[_i][1], directory);
    program_output(run);
    browse(recorded_scenes[_i][0], directory, "a.html");
}

TEST_EACH(the_page_tells_processes_and_kinds_of_frame_apart, 2)
{
    g_autoptr(Scratch) directory = scratch_new();
    g_autoptr(Program) run =
        program_run("stackshot run --native -o %s/a.html -- sh -c 'sleep 0.31; sleep 0.22; "
                    "/usr/bin/python3 -c \"$0\"; true' $'def crunch():\\n sum(i for i in "
                    "range(8000000))\\ncrunch()'",
                    directory);
    program_output(run);
    browse(_i ? "walk" : "processes", directory, "a.html");
}

TEST_EACH(the_page_of_no_samples_says_why_and_offers_nothing_else, 2)
{
    g_autoptr(Scratch) directory = scratch_new();
    g_autoptr(Program) run =
        _i ? program_run("stackshot run --on-demand -o %s/a.html -- true", directory)
           : program_run("stackshot report " SOURCE_DIR "/tests/data/version-1-contention.shot "
                         "--thread nobody -o %s/a.html",
                         directory);
    program_output(run);
    browse("empty", directory, "a.html");
}

TEST(a_ring_that_a_timeout_will_break_is_not_marked)
{
    g_autoptr(Scratch) directory = scratch_new();
    g_autoptr(Program) target = target_start("deadlock timed");
    AWAIT(count_threads_in(target->pid, "S") == 5);
    g_autoptr(Program) run =
        program_run("stackshot -p %d -n 3 -r 100 -o %s/a.html", target->pid, directory);
    program_output(run);
    browse("healthy", directory, "a.html");
}

TEST(markup_in_a_name_stays_text)
{
    g_autoptr(Scratch) directory = scratch_new();
    g_autoptr(Program) run =
        program_run("sh -c 'echo \"main;</script><img src=x onerror=alert(1)><!-- 9\" | stackshot "
                    "report - -o %s/a.html'",
                    directory);
    program_output(run);
    browse("markup", directory, "a.html");
}

TEST(speedscope_opens_its_file)
{
    g_autoptr(Scratch) directory = export_convoy("-o a.speedscope.json");
    browse("speedscope", directory, "a.speedscope.json");
}

static Json *read_json(const char *directory, const char *name)
{
    g_autofree char *text = file_text("%s/%s", directory, name);
    return json_parse(text);
}

/*
 * pprof leaves out a function whose total is 0. One that only CPU samples saw has time but no
 * samples, so each of the two values is compared by itself.
 */
static void assert_pprof_agrees(const char *directory, const char *index, const char *suffix)
{
    g_autoptr(Json) document = read_json(directory, "a.json");
    g_autoptr(Program) top = program_run("env -C %1$s GOCACHE=%1$s/cache go tool pprof -top "
                                         "-sample_index=%2$s -nodefraction=0 a.pb.gz",
                                         directory, index);
    ck_assert_msg(g_str_has_prefix(program_output(top), "File: costs\n"), "%.200s", top->out);
    g_autofree char *self_key = g_strconcat("self", suffix, NULL);
    g_autofree char *total_key = g_strconcat("total", suffix, NULL);
    FOR_EACH (row, document, "summary.functions") {
        g_autofree char *name = g_regex_escape_string(text_at(row, "function"), -1);
        g_autofree char *line =
            g_strdup_printf("^ *%ld(ns)? +\\S+ +\\S+ +%ld(ns)? +\\S+ +%s( .*inline.)?$",
                            number_at(row, self_key), number_at(row, total_key), name);
        bool is_listed = g_regex_match_simple(line, top->out, G_REGEX_MULTILINE, 0);
        ck_assert_msg(is_listed == (number_at(row, total_key) > 0), "%s in:\n%s", line, top->out);
    }
}

TEST(pprof_agrees_with_the_summary)
{
    g_autoptr(Scratch) directory = export_convoy("-o a.pb.gz -o a.json");
    assert_pprof_agrees(directory, "samples", "");
    assert_pprof_agrees(directory, "wall -unit=ns", "_ns");
    g_autoptr(Program) raw =
        program_run("env -C %1$s GOCACHE=%1$s/cache go tool pprof -raw a.pb.gz", directory);
    assert_contains(program_output(raw), "state:[sleeping] thread:[worker]");
    g_autofree char *place = g_strdup_printf("costs.c:%d", marked_line("costs.c", "flush"));
    assert_contains(raw->out, place);
}

TEST(a_traces_slices_nest_and_add_up_to_the_snapshots)
{
    g_autoptr(Scratch) directory = export_convoy("--show all -o a.trace.json -o a.json");
    g_autoptr(Json) document = read_json(directory, "a.json");
    g_autoptr(Json) trace = read_json(directory, "a.trace.json");
    g_autoptr(GPtrArray) open = g_ptr_array_new();
    long flushing_us = 0;
    FOR_EACH (event, trace, "traceEvents") {
        if (g_str_equal(text_at(event, "ph"), "B"))
            g_ptr_array_add(open, (void *)event);
        if (!g_str_equal(text_at(event, "ph"), "E"))
            continue;
        const Json *begin = g_ptr_array_steal_index(open, open->len - 1);
        ck_assert_int_eq(number_at(begin, "tid"), number_at(event, "tid"));
        if (g_str_equal(text_at(begin, "name"), "flush_log"))
            flushing_us += number_at(event, "ts") - number_at(begin, "ts");
    }
    ck_assert_uint_eq(open->len, 0);
    long flushing_ns = 0;
    FOR_EACH (snapshot, document, "snapshots")
        FOR_EACH (thread, snapshot, "threads")
            flushing_ns += frame_with(thread, "flush_log") ? number_at(snapshot, "weight_ns") : 0;
    ck_assert_int_gt(flushing_ns, 0);
    ck_assert_int_eq(flushing_us, flushing_ns / 1000);
}
