/* The notes that say how far a report can be trusted. */
#include "analysis/caveats.h"
#include "profile/paths.h"
#include "support/profile_builder.h"
#include "support/suites.h"

static const char *caveats_of(ProfileBuilder *app)
{
    g_autoptr(GPtrArray) caveats = report_caveats(build_report(app));
    GString *text = g_string_new(NULL);
    for (unsigned i = 0; i < caveats->len; i++)
        append_item(text, "\n", "%s", (const char *)caveats->pdata[i]);
    return keep_text(text);
}

/* A profile that needs no caveat so far. */
static ProfileBuilder *sound_profile(unsigned snapshots)
{
    ProfileBuilder *app = builder_new(ORIGIN_ATTACHED);
    add_thread(app, 100, "main");
    add_span(app, snapshots, "strlen in libc.so.6 < main main.c:5");
    return app;
}

TEST(a_sound_profile_has_no_caveat)
{
    g_autoptr(ProfileBuilder) app = sound_profile(10);
    ck_assert_str_eq(caveats_of(app), "");
}

TEST(torn_snapshots_are_counted)
{
    g_autoptr(ProfileBuilder) app = sound_profile(7);
    add_span(app, 3, "main main.c:6", .torn = true);
    assert_contains(caveats_of(app), "In 3 of 10 snapshots threads kept moving");
}

TEST(stacks_that_end_early_are_counted)
{
    g_autoptr(ProfileBuilder) app = sound_profile(8);
    add_span(app, 2, "work a.c:1", .stack_end = STACK_NO_UNWIND_INFO);
    assert_contains(caveats_of(app), "2 of 10 stacks end early");
}

TEST(a_filter_that_leaves_nothing_is_mentioned)
{
    g_autoptr(ProfileBuilder) app = sound_profile(10);
    app->options.filter.state = ONLY_WAITING;
    ck_assert_str_eq(caveats_of(app), "No sample passes the filters.");
}

TEST_EACH(a_stripped_module_is_mentioned_from_a_tenth_of_the_samples, 2)
{
    g_autoptr(ProfileBuilder) app = sound_profile(90 + _i);
    add_span(app, 10 - _i, "0x40 in /opt/app/libmix.so < main main.c:6");
    if (_i == 0)
        assert_contains(caveats_of(app), "/opt/app/libmix.so is stripped");
    else
        ck_assert_str_eq(caveats_of(app), "");
}

TEST(calls_that_inlining_hides_from_the_count_are_mentioned)
{
    g_autoptr(ProfileBuilder) app = sound_profile(9);
    add_call_count(app, "tick tick.c:3", 1000);
    add_span(app, 1, "tick tick.c:5 inlined < main main.c:6");
    assert_contains(caveats_of(app), "Calls of tick that the compiler may have inlined");
}

TEST_EACH(stacks_that_end_early_are_mentioned_from_one_in_fifty, 2)
{
    g_autoptr(ProfileBuilder) app = sound_profile(98 + _i);
    add_span(app, 2 - _i, "work a.c:1", .stack_end = STACK_NO_UNWIND_INFO);
    ck_assert_int_eq(caveats_of(app)[0] == '\0', _i);
}

/* The caveats for a thread that is always on this stack. */
static const char *caveats_at(const char *stack)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    add_thread(app, 100, "main");
    add_span(app, 10, stack);
    return caveats_of(app);
}

TEST(a_program_with_lines_is_not_said_to_lack_them_for_its_libc_or_its_assembly)
{
    ck_assert_str_eq(caveats_at("strlen < scan lex.c:4 < main main.c:5"), "");
    ck_assert_str_eq(caveats_at("scan lex.c:4 < fiber_start"), "");
    assert_contains(caveats_at("strlen < scan < main"), "/opt/app/app has no debug information");
}

TEST(the_lines_of_the_standard_library_are_not_the_programs)
{
    assert_contains(caveats_at("core::fmt::write /rustc/1/fmt.rs:4 < app::main"),
                    "has no debug information");
}

TEST(a_packaged_library_needs_no_symbols_under_a_line_of_the_users)
{
    ck_assert_str_eq(caveats_at("0x40 in ld-linux-x86-64.so.2 < main main.c:5"), "");
    ck_assert_str_eq(caveats_at("0x40 in libz.so.1 < main main.c:5"), "");
}

TEST(in_a_packaged_program_the_module_with_the_nameless_work_is_named)
{
    assert_contains(caveats_at("0x40 in libz.so.1 < 0x10 in /usr/bin/zip"),
                    "/usr/lib/libz.so.1 is stripped");
    ck_assert_str_eq(caveats_at("deflate in libz.so.1 < 0x10 in /usr/bin/zip"), "");
}

TEST_EACH(the_package_is_named_if_the_profile_knows_it, 2)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    profile_add_note(app->profile, "%s" PACKAGE_NOTE "zlib1g",
                     _i ? "/usr/lib/libz.so.1" : "/usr/lib/libz.so");
    add_thread(app, 100, "main");
    add_span(app, 10, "0x40 in libz.so.1 < 0x10 in /usr/bin/zip");
    assert_contains(caveats_of(app), _i ? "usually zlib1g-dbgsym." : "of its package.");
    assert_lacks(caveats_of(app), PACKAGE_NOTE);
}

TEST(an_interpreter_is_said_to_hide_the_program_and_needs_no_symbols)
{
    ck_assert_str_eq(caveats_at("0x40 in libruby-3.1.so.3.1 < rb_vm_exec in libruby-3.1.so.3.1 < "
                                "0x10 in /usr/bin/ruby3.1"),
                     "These stacks show the Ruby interpreter, and not the program that it runs. To "
                     "see the Ruby functions, use rbspy.");
}

TEST(python_is_told_to_use_perf_only_if_it_can_and_does_not)
{
    assert_contains(caveats_at("_PyEval_EvalFrameDefault in /usr/bin/python3.12"), "-X perf");
    assert_lacks(caveats_at("_PyEval_EvalFrameDefault in /usr/bin/python3.9"), "-X perf");
    ck_assert_str_eq(caveats_at("_PyEval_EvalFrameDefault in /usr/bin/python3.12 < py::f in [jit]"),
                     "");
}
