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

TEST(pprof_agrees_with_the_summary)
{
    g_autoptr(Scratch) directory = export_convoy("-o a.pb.gz -o a.json");
    g_autoptr(Json) document = read_json(directory, "a.json");
    g_autoptr(Program) top = program_run("env -C %1$s GOCACHE=%1$s/cache go tool pprof -top "
                                         "-sample_index=samples -nodefraction=0 a.pb.gz",
                                         directory);
    program_output(top);
    FOR_EACH (row, document, "summary.functions") {
        g_autofree char *name = g_regex_escape_string(text_at(row, "function"), -1);
        g_autofree char *line =
            g_strdup_printf("^ *%ld +\\S+ +\\S+ +%ld +\\S+ +%s( .*inline.)?$",
                            number_at(row, "self"), number_at(row, "total"), name);
        ck_assert_msg(g_regex_match_simple(line, top->out, G_REGEX_MULTILINE, 0), "no %s in:\n%s",
                      line, top->out);
    }
    g_autoptr(Program) raw =
        program_run("env -C %1$s GOCACHE=%1$s/cache go tool pprof -raw a.pb.gz", directory);
    assert_contains(program_output(raw), "state:[sleeping] thread:[worker]");
    g_autofree char *place = g_strdup_printf("costs.c:%d", marked_line("costs.c", "flush"));
    assert_contains(raw->out, place);
}

TEST(a_traces_slices_nest_and_add_up_to_the_summary)
{
    g_autoptr(Scratch) directory = export_convoy("-o a.trace.json -o a.json");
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
    ck_assert_int_eq(flushing_us, cost_of(document, "flush_log", "total_ns") / 1000);
}
