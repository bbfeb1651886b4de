/* The finding "Hot spot". */
#include "unit/finding_checks.h"

static ProfileBuilder *one_thread(void)
{
    ProfileBuilder *app = builder_new(ORIGIN_ATTACHED);
    add_thread(app, 100, "main");
    return app;
}

/* Adds one snapshot each of `count` stacks. `format` has the number of each as %1$u. */
static void add_varied(ProfileBuilder *app, unsigned count, const char *format)
{
    for (unsigned i = 1; i <= count; i++) {
        g_autofree char *stack = g_strdup_printf(format, i);
        add_span(app, 1, stack);
    }
}

/* Work in which no line or function is seen twice, other than main. */
static void add_scattered(ProfileBuilder *app, unsigned snapshots)
{
    add_varied(app, snapshots, "step%1$u steps.c:%1$u < main main.c:10%1$u");
}

TEST(a_hot_line_is_named_with_its_share_its_callee_and_its_caller)
{
    g_autoptr(ProfileBuilder) app = one_thread();
    add_span(app, 60, "strlen in libc.so.6 < scan lex.c:12 < parse parse.c:8 < main main.c:5");
    add_scattered(app, 40);
    assert_findings(app, "Hot spot");
    assert_finding(app, 0, "hotspot", .tids = "100", .site = "scan lex.c:12", .share = 0.6,
                   .snapshots = "0-59",
                   .says = {"60% of the time (50-70%) goes to scan, lex.c:12, via strlen, under "
                            "parse, parse.c:8."});
}

TEST(scattered_work_has_no_hot_spot)
{
    g_autoptr(ProfileBuilder) app = one_thread();
    add_scattered(app, 100);
    assert_findings(app, "Nothing stands out");
}

TEST_EACH(a_hot_spot_needs_a_fifth_of_the_running_time, 2)
{
    g_autoptr(ProfileBuilder) app = one_thread();
    add_span(app, 20 - _i, "spin work.c:12 < main main.c:5");
    add_scattered(app, 80 + _i);
    assert_findings(app, _i ? "Nothing stands out" : "Hot spot");
}

TEST(two_samples_make_no_hot_spot_even_of_two_threads)
{
    g_autoptr(ProfileBuilder) app = one_thread();
    add_span(app, 2, "spin work.c:12");
    add_thread(app, 101, "worker");
    add_span(app, 2, "spin work.c:12");
    assert_findings(app, "Too few samples");
}

TEST(hot_spots_come_largest_first_and_their_common_caller_is_not_one)
{
    g_autoptr(ProfileBuilder) app = one_thread();
    add_span(app, 30, "parse a.c:1 < run a.c:20 < main main.c:5");
    add_span(app, 70, "print a.c:9 < run a.c:21 < main main.c:5");
    assert_findings(app, "Hot spot, Hot spot");
    assert_finding(app, 0, "hotspot", .site = "print a.c:9", .share = 0.7);
    assert_finding(app, 1, "hotspot", .site = "parse a.c:1", .share = 0.3);
}

TEST(a_line_that_calls_a_hot_spot_is_one_too_if_its_own_time_is_large)
{
    g_autoptr(ProfileBuilder) app = one_thread();
    add_span(app, 70, "hash map.c:3 < insert map.c:20");
    add_span(app, 30, "memcpy in libc.so.6 < insert map.c:20");
    assert_findings(app, "Hot spot");
    assert_finding(app, 0, "hotspot", .site = "insert map.c:20", .share = 1,
                   .says = {"Of that, 70% is in hash, map.c:3."});
}

TEST(a_hot_line_with_several_callers_is_under_none_of_them)
{
    g_autoptr(ProfileBuilder) app = one_thread();
    add_span(app, 70, "hash map.c:3 < insert map.c:20 < main main.c:5");
    add_span(app, 30, "hash map.c:3 < find map.c:30 < main main.c:6");
    assert_findings(app, "Hot spot");
    assert_finding(app, 0, "hotspot", .site = "hash map.c:3", .share = 1, .omits = "under");
}

TEST(a_callee_with_under_half_of_a_hot_line_is_not_named)
{
    g_autoptr(ProfileBuilder) app = one_thread();
    add_span(app, 49, "strlen in libc.so.6 < scan lex.c:12");
    add_span(app, 51, "scan lex.c:12");
    assert_finding(app, 0, "hotspot", .site = "scan lex.c:12", .share = 1, .omits = "via");
}

TEST(a_hot_function_with_no_hot_line_is_named_by_its_busiest_line)
{
    g_autoptr(ProfileBuilder) app = one_thread();
    add_varied(app, 90, "blur image.c:%1$u < main main.c:5");
    add_span(app, 10, "blur image.c:42 < main main.c:5");
    assert_findings(app, "Hot spot");
    assert_finding(app, 0, "hotspot", .site = "blur image.c:42", .share = 1,
                   .says = {"the lines around blur, image.c:42"});
}

TEST(a_cost_spread_over_small_callees_is_charged_to_the_call_above_them)
{
    g_autoptr(ProfileBuilder) app = one_thread();
    add_varied(app, 50, "rule%1$u rules.c:%1$u < check check.c:7 < main main.c:5");
    add_scattered(app, 50);
    assert_findings(app, "Hot spot");
    assert_finding(app, 0, "hotspot", .site = "check check.c:7", .share = 0.5,
                   .says = {"check, check.c:7, spread over 50 functions"});
}

TEST(a_function_that_only_calls_many_others_is_charged_to_its_caller)
{
    g_autoptr(ProfileBuilder) app = one_thread();
    add_varied(app, 50, "rule%1$u rules.c:%1$u < check check.c:%1$u < save db.c:9");
    add_scattered(app, 50);
    assert_findings(app, "Hot spot");
    assert_finding(app, 0, "hotspot", .site = "save db.c:9", .says = {"save, db.c:9, via check"});
}

TEST(recursion_does_not_make_a_small_cost_large)
{
    g_autoptr(ProfileBuilder) app = one_thread();
    add_span(app, 15, "walk tree.c:7 < walk tree.c:7 < walk tree.c:7 < main main.c:5");
    add_scattered(app, 85);
    assert_findings(app, "Nothing stands out");
}

TEST(a_line_of_main_can_be_a_hot_spot)
{
    g_autoptr(ProfileBuilder) app = one_thread();
    add_span(app, 50, "qsort in libc.so.6 < main main.c:5");
    add_scattered(app, 50);
    assert_findings(app, "Hot spot");
    assert_finding(app, 0, "hotspot", .site = "main main.c:5",
                   .says = {"goes to main.c:5, via qsort."});
}

TEST(a_stripped_program_gets_the_offset_of_its_busiest_function)
{
    g_autoptr(ProfileBuilder) app = one_thread();
    add_span(app, 25, "0x1200 < 0x1100");
    add_span(app, 75, "0x1a40 < 0x1100");
    assert_findings(app, "Hot spot");
    assert_finding(app, 0, "hotspot", .share = 1,
                   .says = {"unnamed code of app, 75% of that in the function at app+0x1a40"});
}

TEST_EACH(a_hot_spot_is_in_the_kernel_if_over_half_of_it_is_in_a_system_call, 2)
{
    g_autoptr(ProfileBuilder) app = one_thread();
    add_span(app, 50 + _i, "stat in libc.so.6 < scan dir.c:12", .syscall = "statx");
    add_span(app, 50 - _i, "stat in libc.so.6 < scan dir.c:12");
    if (_i)
        assert_finding(app, 0, "hotspot", .says = {"mostly in the kernel"});
    else
        assert_finding(app, 0, "hotspot", .omits = "kernel");
}

TEST(in_a_program_that_mostly_waits_the_share_of_the_running_time_is_given_too)
{
    g_autoptr(ProfileBuilder) app = one_thread();
    add_span(app, 15, "spin work.c:12 < main main.c:5");
    add_scattered(app, 15);
    add_span(app, 70, "save db.c:9", .wait = "file");
    assert_findings(app, "Blocked, Hot spot");
    assert_finding(app, 1, "hotspot", .share = 0.15, .says = {"and 50% of the running time"});
}

TEST_EACH(a_hot_spot_under_3_percent_is_dropped_beside_another_finding, 2)
{
    g_autoptr(ProfileBuilder) app = one_thread();
    add_span(app, 30 - _i, "spin work.c:12");
    add_span(app, 970 + _i, "save db.c:9", .wait = "file");
    assert_findings(app, _i ? "Blocked" : "Blocked, Hot spot");
}

TEST(idle_threads_do_not_dilute_a_hot_spot_even_if_all_threads_are_shown)
{
    g_autoptr(ProfileBuilder) app = one_thread();
    app->options.all_threads = true;
    add_span(app, 20, "spin work.c:12");
    add_thread(app, 101, "pool");
    add_span(app, 20, "next_job pool.c:9", .wait = "condition");
    assert_findings(app, "Hot spot");
    assert_finding(app, 0, "hotspot", .tids = "100", .share = 1);
}

TEST(the_bound_on_the_speedup_comes_from_the_top_of_the_interval)
{
    g_autoptr(ProfileBuilder) app = one_thread();
    add_span(app, 50, "spin work.c:12 < main main.c:5");
    add_scattered(app, 50);
    /* The share may be 59.6%, and 1 / (1 - 0.596) is 2.48. */
    assert_finding(app, 0, "hotspot", .says = {"at most 2.5 times"});
}

TEST_EACH(there_is_no_bound_on_the_speedup_unless_it_follows_from_the_share, 4)
{
    g_autoptr(ProfileBuilder) app = one_thread();
    add_span(app, _i == 0 ? 950 : 50, "spin work.c:12 < main main.c:5");
    add_scattered(app, 50);
    if (_i == 1)
        add_span(app, 5, "main main.c:6", .wait = "barrier");
    if (_i == 2)
        add_span(app, 5, "main main.c:6", .is_queued = true);
    if (_i == 3) {
        add_thread(app, 101, "worker");
        add_scattered(app, 100);
    }
    assert_finding(app, 0, "hotspot", .site = "spin work.c:12", .omits = "as fast");
}

TEST(folded_stacks_have_hot_spots_by_their_counts)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_FOLDED);
    add_folded(app, 10, "print in none < main in none");
    add_folded(app, 90, "parse in none < main in none");
    assert_findings(app, "Hot spot");
    assert_finding(app, 0, "hotspot", .site = "parse", .says = {"90% of the time (82-95%)"});
}

TEST(a_function_that_works_itself_explains_the_leaf_that_it_calls)
{
    g_autoptr(ProfileBuilder) app = one_thread();
    add_span(app, 60, "next < list_keys < serve < main");
    add_span(app, 25, "list_keys < serve < main");
    add_span(app, 15, "match < list_keys < serve < main");
    assert_findings(app, "Hot spot");
    assert_finding(app, 0, "hotspot", .site = "list_keys", .share = 1,
                   .says = {"goes to list_keys, under serve. Of that, 60% is in next."});
}

TEST(a_function_that_only_dispatches_explains_nothing)
{
    g_autoptr(ProfileBuilder) app = one_thread();
    add_span(app, 60, "next < serve < main");
    add_span(app, 5, "serve < main");
    add_varied(app, 35, "command%1$u < serve < main");
    assert_findings(app, "Hot spot");
    assert_finding(app, 0, "hotspot", .site = "next", .share = 0.6);
}

TEST(a_function_is_not_reported_around_its_own_hot_line)
{
    g_autoptr(ProfileBuilder) app = one_thread();
    add_span(app, 60, "blur image.c:99 < main main.c:5");
    add_varied(app, 40, "blur image.c:%1$u < main main.c:5");
    assert_findings(app, "Hot spot");
    assert_finding(app, 0, "hotspot", .site = "blur image.c:99", .share = 0.6);
}

#define IN_PYTHON " in /usr/bin/python3.11"
#define PYTHON_LOOP "_PyEval_EvalFrameDefault" IN_PYTHON

TEST(an_interpreters_loop_is_the_program_that_it_runs_and_its_calls_are_no_hot_spot)
{
    g_autoptr(ProfileBuilder) app = one_thread();
    add_span(app, 30, PYTHON_LOOP " < Py_RunMain" IN_PYTHON);
    add_varied(app, 70, "op%1$u" IN_PYTHON " < _PyObject_MakeTpCall" IN_PYTHON " < " PYTHON_LOOP);
    assert_findings(app, "Hot spot");
    assert_finding(app, 0, "hotspot",
                   .text = "100% of the time (96-100%) goes to running Python code. To see the "
                           "Python functions, use py-spy.");
}

TEST(a_library_or_an_extension_under_an_interpreter_is_a_hot_spot_of_its_own)
{
    g_autoptr(ProfileBuilder) app = one_thread();
    add_span(app, 55, "deflate in libz.so.1 < " PYTHON_LOOP);
    add_span(app, 45, "blur ext.c:4 in /opt/app/ext.so < " PYTHON_LOOP);
    assert_findings(app, "Hot spot, Hot spot");
    assert_finding(app, 0, "hotspot", .says = {"goes to deflate.", "py-spy"});
    assert_finding(app, 1, "hotspot", .says = {"Make that code cheaper"}, .omits = "py-spy");
}

TEST(managed_code_is_not_said_to_call_its_interpreter)
{
    g_autoptr(ProfileBuilder) app = one_thread();
    add_span(app, 20, PYTHON_LOOP " < py::f in [jit]");
    assert_finding(app, 0, "hotspot", .site = "py::f", .omits = "via");
}

TEST_EACH(the_next_step_for_a_packaged_program_is_the_tree_unless_that_is_shown, 2)
{
    g_autoptr(ProfileBuilder) app = one_thread();
    app->options.tree = _i;
    add_span(app, 20, "scan in /usr/bin/db");
    assert_finding(app, 0, "hotspot", .says = {_i ? "scan." : "Add --tree"},
                   .omits = _i ? "--tree" : "cheaper");
}
