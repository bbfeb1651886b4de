/* The findings for a core file. */
#include "unit/finding_checks.h"

/* A core in which thread 101 got `signal`, unless that is NULL. The test adds that thread's span.
 */
static ProfileBuilder *core_of(const char *signal)
{
    ProfileBuilder *app = builder_new(ORIGIN_CORE);
    app->profile->fatal_signal = signal;
    app->profile->fatal_tid = signal ? 101 : 0;
    add_thread(app, 100, "main");
    add_span(app, 1, "render page.c:7 < main main.c:5");
    add_thread(app, 101, "worker");
    return app;
}

TEST(a_crash_names_the_thread_the_signal_and_the_users_line)
{
    g_autoptr(ProfileBuilder) app = core_of("SIGSEGV");
    add_span(app, 1, "strlen in libc.so.6 < greet user.c:12");
    assert_findings(app, "Fatal signal");
    assert_finding(app, 0, "crash", .tids = "101", .site = "greet user.c:12",
                   .text = "101 worker got SIGSEGV in greet, user.c:12, via strlen.");
}

TEST(a_crash_on_a_very_deep_stack_may_be_an_overflow)
{
    g_autoptr(ProfileBuilder) app = core_of("SIGSEGV");
    add_span(app, 1, "walk tree.c:7 < walk tree.c:7", .stack_end = STACK_TOO_DEEP);
    assert_finding(app, 0, "crash", .says = {"may have overflowed"});
}

TEST(a_crash_comes_before_a_deadlock_in_the_same_core)
{
    g_autoptr(ProfileBuilder) app = core_of("SIGABRT");
    add_span(app, 1, "abort in libc.so.6 < watchdog dog.c:12");
    add_thread(app, 102, "teller");
    add_span(app, 1, "deposit bank.c:12", .wait = "mutex", .object = "b", .holder = 103);
    add_thread(app, 103, "clerk");
    add_span(app, 1, "refund bank.c:31", .wait = "mutex", .object = "a", .holder = 102);
    assert_findings(app, "Fatal signal, Deadlock");
    assert_finding(app, 1, "deadlock", .tids = "102 103");
}

TEST(the_waits_for_one_lock_in_a_core_are_one_finding)
{
    g_autoptr(ProfileBuilder) app = core_of(NULL);
    add_span(app, 1, "log_line log.c:18", .wait = "mutex", .object = "log_lock", .holder = 100);
    add_thread(app, 102, "worker");
    add_span(app, 1, "log_line log.c:18", .wait = "mutex", .object = "log_lock", .holder = 100);
    assert_findings(app, "Lock wait");
    assert_finding(app, 0, "contention", .tids = "101 102",
                   .text = "101 worker is in log_line, log.c:18: waiting for mutex log_lock, held "
                           "by 100, and 2 in all wait for it.");
}

TEST(the_core_of_a_healthy_process_has_only_advice)
{
    g_autoptr(ProfileBuilder) app = core_of(NULL);
    add_span(app, 1, "save db.c:9", .wait = "file");
    assert_findings(app, "One instant");
    assert_finding(app, 0, "few_samples", .tids = "", .site = "none",
                   .says = {"sample the live process"});
}

TEST(a_crash_deep_in_a_library_names_the_innermost_call_too)
{
    g_autoptr(ProfileBuilder) app = core_of("SIGSEGV");
    add_span(app, 1,
             "strlen in libc.so.6 < put in libdb.so < db_save in libdb.so < greet user.c:12");
    assert_finding(app, 0, "crash", .site = "greet user.c:12",
                   .text =
                       "101 worker got SIGSEGV in strlen, under greet, user.c:12, via db_save.");
}

TEST(a_crash_with_none_of_the_users_code_names_the_call_and_its_caller)
{
    g_autoptr(ProfileBuilder) app = core_of("SIGSEGV");
    add_span(app, 1,
             "strlen in libc.so.6 < 0x40 in _ctypes.so < ffi_call in libffi.so.8 < "
             "_PyEval_EvalFrameDefault in /usr/bin/python3.11");
    assert_finding(app, 0, "crash",
                   .says = {"in strlen, called from unnamed code of _ctypes.so.", "faulthandler"});
}

TEST_EACH(a_crash_in_the_allocator_suggests_damage_unless_the_signal_came_from_outside, 2)
{
    g_autoptr(ProfileBuilder) app = core_of(_i ? "SIGQUIT" : "SIGABRT");
    add_span(app, 1, "abort in libc.so.6 < free in libc.so.6 < drop list.c:12");
    if (_i)
        assert_finding(app, 0, "crash", .omits = "heap");
    else
        assert_finding(app, 0, "crash", .says = {"via free", "damage to the heap"});
}
