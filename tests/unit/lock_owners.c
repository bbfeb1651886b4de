/* Deadlocks through locks whose owner only the stacks can show. */
#include "unit/finding_checks.h"

#define GUARD "syscall in libc.so.6 < __cxa_guard_acquire in libstdc++.so.6 < "
#define ONCE "__pthread_once_slow in libc.so.6 < "
#define HANDLER " < on_signal sig.c:9 < <signal handler called> in libc.so.6 < "
#define STUCK(kind) .wait = (kind), .object = "it", .asleep = 9

/* Thread 100 holds a mutex and waits at `waiter`; thread 101 wants that mutex at `other`. */
static ProfileBuilder *two_threads(const char *waiter, const char *other)
{
    ProfileBuilder *app = builder_new(ORIGIN_ATTACHED);
    add_thread(app, 100, "main");
    add_span(app, 20, waiter, STUCK("lock"));
    add_thread(app, 101, "other");
    add_span(app, 20, other, .wait = "mutex", .object = "m", .holder = 100, .asleep = 9);
    return app;
}

static const struct {
    const char *waiter, *other;
    bool is_inside;
} initializers[] = {
    {GUARD "config a.cc:5 < main a.cc:9", "load a.cc:2 < config a.cc:5 < run a.cc:7", true},
    {GUARD "config a.cc:5 < main a.cc:9", "load a.cc:2 < config a.cc:6 < run a.cc:7", true},
    {GUARD "config a.cc:5 < main a.cc:9", "load a.cc:2 < run a.cc:7", false},
    {ONCE "config a.c:5 < main a.c:9", "load a.c:2 < " ONCE "other a.c:6 < run a.c:7", true},
    {ONCE "config a.c:5 < main a.c:9", "load a.c:2 < config a.c:6 < run a.c:7", false},
};

TEST_EACH(the_only_thread_inside_an_initializer_holds_its_guard, G_N_ELEMENTS(initializers))
{
    g_autoptr(ProfileBuilder) app = two_threads(initializers[_i].waiter, initializers[_i].other);
    if (initializers[_i].is_inside)
        assert_finding(app, 0, "deadlock", .tids = "100 101",
                       .says = {"whose initializer 101 is running"});
    else
        assert_finding(app, 0, "hang", .tids = "100", .behind = "101", .omits = "initializer");
}

TEST_EACH(no_owner_is_given_if_another_thread_could_be_it, 2)
{
    g_autoptr(ProfileBuilder) app =
        two_threads(GUARD "config a.cc:5", "load a.cc:2 < config a.cc:6");
    add_thread(app, 102, "third");
    add_span(app, 20, _i ? "parse a.cc:1 < config a.cc:7" : "parse a.cc:1",
             .stack_end = _i ? STACK_COMPLETE : STACK_TOO_DEEP);
    assert_no_finding(app, "Deadlock");
}

TEST(a_wrapper_that_guards_two_initializers_is_not_taken_for_recursion)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    add_thread(app, 100, "main");
    add_span(app, 20, ONCE "lazy a.c:5 < first a.c:2 < " ONCE "lazy a.c:5 < main a.c:9",
             STUCK("lock"));
    add_thread(app, 101, "other");
    add_span(app, 20, "second a.c:3 < " ONCE "run a.c:7", .wait = "sleep");
    assert_no_finding(app, "Deadlock");
}

TEST(an_initializer_that_calls_itself_is_a_deadlock)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    add_thread(app, 100, "main");
    add_span(app, 20, ONCE "trace a.c:5 < set_up a.c:2 < " ONCE "trace a.c:5 < main a.c:9",
             STUCK("lock"));
    assert_finding(app, 0, "deadlock", .says = {"from inside the initializer"});
}

static const struct {
    const char *wait, *stack;
    double asleep;
    bool is_deadlock;
} handlers[] = {
    {"malloc",
     "wait in libc.so.6 < malloc in libc.so.6" HANDLER
     "0x10 in libc.so.6 < free in libc.so.6 < main a.c:3",
     9, true},
    {"malloc", "wait in libc.so.6 < malloc in libc.so.6" HANDLER "free in libc.so.6 < main a.c:3",
     0.01, false},
    {"malloc",
     "wait in libc.so.6 < malloc in libc.so.6" HANDLER "freeaddrinfo in libc.so.6 < main a.c:3", 9,
     false},
    {"malloc", "wait in libc.so.6 < malloc in libc.so.6" HANDLER "main a.c:3", 9, false},
    {"malloc",
     "wait in libc.so.6 < malloc in libc.so.6" HANDLER
     "wait in libc.so.6 < free in libc.so.6 < main a.c:3",
     9, false},
    {"lock",
     "wait in libc.so.6 < tz in libc.so.6" HANDLER
     "stat in libc.so.6 < tz in libc.so.6 < main a.c:3",
     9, true},
    {"lock", "wait in libc.so.6 < tz in libc.so.6" HANDLER "stat in libc.so.6 < main a.c:3", 9,
     false},
};

TEST_EACH(a_handler_that_wants_the_lock_of_the_call_it_interrupted_is_deadlocked,
          G_N_ELEMENTS(handlers))
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    add_thread(app, 100, "main");
    add_span(app, 4, handlers[_i].stack, .wait = handlers[_i].wait, .asleep = handlers[_i].asleep);
    if (handlers[_i].is_deadlock)
        assert_finding(app, 0, "deadlock", .site = "on_signal sig.c:9", .says = {"signal handler"},
                       .omits = "MALLOC_ARENA_MAX");
    else
        assert_no_finding(app, "Deadlock");
}
