/* The views by line, thread and module, the call tree, and callers and callees. */
#include "analysis/views.h"
#include "support/profile_builder.h"
#include "support/suites.h"

/* A line for each row, as "parse (parse.c:8) 9/3/7", with the total, self and running samples. */
static const char *view_of(ProfileBuilder *app, const char *name)
{
    g_autoptr(GPtrArray) views = report_views(build_report(app));
    const View *view = NULL;
    for (unsigned i = 0; i < views->len; i++)
        if (g_str_equal(((const View *)views->pdata[i])->name, name))
            view = views->pdata[i];
    if (!view)
        return "no such view";
    GString *text = g_string_new(NULL);
    for (unsigned i = 0; i < view->rows->len; i++) {
        const ViewRow *row = view->rows->pdata[i];
        g_string_append_printf(text, "%*s%s", 2 * (int)row->depth, "", row->label);
        if (row->place)
            g_string_append_printf(text, " (%s)", row->place);
        g_string_append_printf(text, " %d/%d/%d\n", (int)row->total.samples, (int)row->self.samples,
                               (int)row->running.samples);
    }
    return keep_text(text);
}

static ProfileBuilder *one_thread(ReportOptions options)
{
    ProfileBuilder *app = builder_new(ORIGIN_ATTACHED);
    app->options = options;
    add_thread(app, 100, "main");
    return app;
}

TEST(there_is_no_view_unless_one_is_asked_for)
{
    g_autoptr(ProfileBuilder) app = one_thread((ReportOptions){.by = BY_FUNCTION});
    add_span(app, 1, "main main.c:5");
    g_autoptr(GPtrArray) views = report_views(build_report(app));
    ck_assert_uint_eq(views->len, 0);
}

TEST(by_line_charges_a_library_to_the_line_that_calls_it)
{
    g_autoptr(ProfileBuilder) app = one_thread((ReportOptions){.by = BY_LINE});
    add_span(app, 6, "fread in libc.so.6 < load db.c:9 < main main.c:5", .wait = "file");
    add_span(app, 3, "load db.c:11 < main main.c:5");
    ck_assert_str_eq(view_of(app, "line"), "main (main.c:5, via load) 9/0/3\n"
                                           "load (db.c:9, via fread) 6/6/0\n"
                                           "load (db.c:11) 3/3/3\n");
}

TEST(by_line_gives_a_line_one_row_for_each_function_that_it_calls)
{
    g_autoptr(ProfileBuilder) app = one_thread((ReportOptions){.by = BY_LINE});
    add_span(app, 2, "strlen in libc.so.6 < copy a.c:3");
    add_span(app, 5, "malloc in libc.so.6 < copy a.c:3");
    ck_assert_str_eq(view_of(app, "line"), "copy (a.c:3, via malloc) 5/5/5\n"
                                           "copy (a.c:3, via strlen) 2/2/2\n");
}

TEST(by_line_counts_a_recursive_call_once)
{
    g_autoptr(ProfileBuilder) app = one_thread((ReportOptions){.by = BY_LINE});
    add_span(app, 4, "walk a.c:2 < walk a.c:3 < walk a.c:3");
    add_span(app, 1, "walk a.c:2");
    ck_assert_str_eq(view_of(app, "line"), "walk (a.c:2) 5/5/5\n"
                                           "walk (a.c:3, via walk) 4/0/4\n");
}

TEST(by_thread_says_where_each_thread_was_most)
{
    g_autoptr(ProfileBuilder) app = one_thread((ReportOptions){.by = BY_THREAD});
    add_span(app, 2, "setup main.c:3");
    add_span(app, 8, "load db.c:9", .wait = "file");
    add_thread(app, 101, "brief");
    add_span(app, 4, "work a.c:1");
    add_thread(app, 102, "busy");
    add_span(app, 10, "work a.c:1");
    ck_assert_str_eq(view_of(app, "thread"), "102 busy (work, a.c:1) 10/10/10\n"
                                             "100 main (load, db.c:9) 10/10/2\n"
                                             "101 brief (work, a.c:1) 4/4/4\n");
}

TEST(by_module_counts_a_module_once_in_a_stack)
{
    g_autoptr(ProfileBuilder) app = one_thread((ReportOptions){.by = BY_MODULE});
    add_span(app, 5, "compare a.c:1 < qsort in libc.so.6 < main main.c:5");
    add_span(app, 2, "qsort in libc.so.6 < main main.c:5");
    add_span(app, 1, "stub in none < main main.c:6");
    ck_assert_str_eq(view_of(app, "module"), "app (/opt/app) 8/5/8\n"
                                             "libc.so.6 (/usr/lib) 7/2/7\n"
                                             "(code in no file) 1/1/1\n");
}

TEST(the_tree_puts_the_largest_branch_first_and_keeps_call_paths_apart)
{
    g_autoptr(ProfileBuilder) app = one_thread((ReportOptions){.tree = true});
    add_span(app, 3, "copy a.c:1 < load a.c:5 < main main.c:5");
    add_span(app, 4, "copy a.c:1 < save a.c:9 < main main.c:6");
    add_span(app, 2, "save a.c:10 < main main.c:6", .wait = "file");
    ck_assert_str_eq(view_of(app, "tree"), "main (main.c) 9/0/7\n"
                                           "  save (a.c) 6/2/4\n"
                                           "    copy (a.c) 4/4/4\n"
                                           "  load (a.c) 3/0/3\n"
                                           "    copy (a.c) 3/3/3\n");
}

TEST(the_tree_folds_recursion)
{
    g_autoptr(ProfileBuilder) app = one_thread((ReportOptions){.tree = true});
    add_span(app, 4, "visit a.c:1 < walk a.c:6 < walk a.c:7 < walk a.c:7 < main main.c:5");
    ck_assert_str_eq(view_of(app, "tree"), "main (main.c) 4/0/4\n"
                                           "  walk (a.c) 4/0/4\n"
                                           "    visit (a.c) 4/4/4\n");
}

TEST(the_tree_folds_mutual_recursion_and_goes_on_from_there)
{
    g_autoptr(ProfileBuilder) app = one_thread((ReportOptions){.tree = true});
    add_span(app, 4, "odd a.c:1 < log a.c:3 < even a.c:6 < odd a.c:2 < even a.c:7 < main main.c:5");
    ck_assert_str_eq(view_of(app, "tree"), "main (main.c) 4/0/4\n"
                                           "  even (a.c) 4/0/4\n"
                                           "    log (a.c) 4/0/4\n"
                                           "      odd (a.c) 4/4/4\n");
}

TEST(the_tree_keeps_a_branch_of_1_percent_and_drops_a_smaller_one)
{
    g_autoptr(ProfileBuilder) app = one_thread((ReportOptions){.tree = true});
    add_span(app, 197, "main main.c:4");
    add_span(app, 2, "kept a.c:1 < main main.c:5");
    add_span(app, 1, "dropped a.c:9 < main main.c:6");
    ck_assert_str_eq(view_of(app, "tree"), "main (main.c) 200/197/200\n"
                                           "  kept (a.c) 2/2/2\n");
}

TEST(the_tree_does_not_pass_off_a_cut_stack_as_a_root)
{
    g_autoptr(ProfileBuilder) app = one_thread((ReportOptions){.tree = true});
    add_span(app, 3, "main main.c:4");
    add_span(app, 2, "work a.c:1", .stack_end = STACK_NO_UNWIND_INFO);
    ck_assert_str_eq(view_of(app, "tree"), "main (main.c) 3/3/3\n"
                                           "(stacks that end early) 2/0/2\n"
                                           "  work (a.c) 2/2/2\n");
}

TEST(callers_are_listed_by_line)
{
    g_autoptr(ProfileBuilder) app = one_thread((ReportOptions){.callers_of = "copy"});
    add_span(app, 2, "copy a.c:1 < load b.c:5");
    add_span(app, 5, "memcpy in libc.so.6 < copy a.c:2 < load b.c:6");
    add_span(app, 1, "copy a.c:1");
    add_span(app, 9, "other a.c:20 < load b.c:7");
    ck_assert_str_eq(view_of(app, "callers"), "load (b.c:6) 5/0/5\n"
                                              "load (b.c:5) 2/2/2\n"
                                              "(none: the stack starts here) 1/1/1\n");
}

TEST(callees_are_listed_with_the_line_that_calls_them)
{
    g_autoptr(ProfileBuilder) app = one_thread((ReportOptions){.callers_of = "load"});
    add_span(app, 4, "scan a.c:1 < parse a.c:9 < load b.c:5");
    add_span(app, 1, "parse a.c:10 < load b.c:5");
    add_span(app, 2, "load b.c:6");
    add_span(app, 1, "load b.c:7");
    ck_assert_str_eq(view_of(app, "callees"), "parse (from b.c:5) 5/1/5\n"
                                              "(its own code) 3/3/3\n");
}

TEST(callers_below_1_percent_are_dropped)
{
    g_autoptr(ProfileBuilder) app = one_thread((ReportOptions){.callers_of = "copy"});
    add_span(app, 197, "copy a.c:1 < often b.c:5");
    add_span(app, 2, "copy a.c:1 < kept b.c:9");
    add_span(app, 1, "copy a.c:1 < dropped b.c:13");
    ck_assert_str_eq(view_of(app, "callers"), "often (b.c:5) 197/197/197\n"
                                              "kept (b.c:9) 2/2/2\n");
}

static const struct {
    const char *name;
    bool matches;
} spellings[] = {
    {"visit", true}, {"Tree::visit", true}, {"app::Tree::visit", true},
    {"isit", false}, {"vis", false},        {"Tree", false},
    {"Node", false},
};

TEST_EACH(callers_needs_no_scope_or_parameters_but_a_whole_name, G_N_ELEMENTS(spellings))
{
    g_autoptr(ProfileBuilder) app = one_thread((ReportOptions){.callers_of = spellings[_i].name});
    add_span(app, 1, "app::Tree::visit<int>(app::Node) a.cc:1 < main main.cc:5");
    ck_assert_str_eq(view_of(app, "callers"),
                     spellings[_i].matches ? "main (main.cc:5) 1/1/1\n" : "");
}

TEST(callers_finds_a_function_that_the_frame_filter_hides)
{
    g_autoptr(ProfileBuilder) app = one_thread((ReportOptions){.callers_of = "write"});
    add_span(app, 1, "write in libc.so.6 < puts in libc.so.6 < main main.c:5");
    ck_assert_str_eq(view_of(app, "callers"), "puts (libc.so.6) 1/1/1\n");
}

TEST(callers_of_an_unknown_function_says_so)
{
    g_autoptr(ProfileBuilder) app = one_thread((ReportOptions){.callers_of = "nowhere"});
    add_span(app, 1, "main main.c:5");
    g_autoptr(GPtrArray) views = report_views(build_report(app));
    ck_assert_uint_eq(views->len, 1);
    assert_contains(((const View *)views->pdata[0])->title,
                    "No sample has a function called nowhere");
}
