/* --args: the values of arguments. */
#include "support/document.h"
#include "support/suites.h"

static const char *value_of(const Json *thread, const char *function, const char *name)
{
    FOR_EACH (argument, frame_with(thread, function), "args")
        if (g_str_equal(text_at(argument, "name"), name))
            return text_at(argument, "value");
    ck_abort_msg("%s has no argument %s", function, name);
    return NULL;
}

static const struct {
    const char *function, *name, *value;
    bool may_be_lost; /* when optimized */
} expected[] = {
    {"numbers", "negative", "-5", false},
    {"numbers", "byte", "200", false},
    {"numbers", "ratio", "0.1", false},
    {"numbers", "colour", "BLUE", false},
    {"numbers", "letter", "'x'", false},
    {"strings", "constant", "\"/etc/app.conf\"", true},
    {"strings", "on_heap", "\"tab\\t\\\"caf\xc3\xa9\\\"\\033[2J\"", true},
    {"strings", "none", "0x0", false},
    {"strings", "pointer", "0x1234", true},
    {"strings", "triple", "...", false},
    {"forgets", "lost", "7", true},
};

/*
 * Fails the test on a wrong value. Returns false if stackshot gave up on the value because it was
 * late: it allows 20 ms for reading strings, and 20 ms for a sleeping thread's registers.
 */
static bool check_value(const Json *thread, size_t index, bool is_optimized)
{
    const char *name = expected[index].name,
               *value = value_of(thread, expected[index].function, name);
    if (g_str_equal(name, "on_heap") && g_str_has_prefix(value, "0x"))
        return slowness() > 1;
    /* AArch64 keeps a double in a vector register, and those are not copied. */
    if (is_optimized && g_str_equal(value, "<unavailable>"))
        return ON_AARCH64 && g_str_equal(name, "ratio");
    bool is_lost =
        expected[index].may_be_lost && is_optimized && g_str_equal(value, "<optimized out>");
    ck_assert_msg(is_lost || g_str_equal(value, expected[index].value), "%s is %s", name, value);
    return true;
}

static bool check_snapshot(const Json *snapshot, bool is_optimized)
{
    bool has_all = true;
    for (size_t i = 0; i < G_N_ELEMENTS(expected); i++) {
        has_all &= check_value(thread_named(snapshot, "spinner"), i, is_optimized);
        has_all &= check_value(thread_named(snapshot, "sleeper"), i, is_optimized);
    }
    return has_all;
}

TEST_EACH(arguments_are_right_or_said_to_be_gone, 5)
{
    static const char *const builds[] = {"gcc-O0", "clang-O0", "i386", "gcc-O2", "clang-O2"};
    g_autofree char *name = g_strconcat("arguments-", builds[_i], NULL);
    SKIP_UNLESS_BUILT(name);
    g_autoptr(Program) target = target_start("%s", name);
    AWAIT(count_threads_in(target->pid, "S") == 2);
    g_autoptr(Json) document = sample(target, "-n 20 -r 100 --args");
    unsigned with_all_values = 0;
    FOR_EACH (snapshot, document, "snapshots")
        with_all_values += check_snapshot(snapshot, _i >= 3);
    /* The first snapshot loads the DWARF and may be late; no other has a reason to be. */
    ck_assert_uint_ge(with_all_values, 19);
}

TEST(arguments_are_printed_under_their_frames_and_only_when_asked_for)
{
    g_autoptr(Program) target = target_start("arguments-gcc-O0");
    g_autoptr(Program) run = program_run("stackshot -p %d -n 1 --args", target->pid);
    assert_contains(program_output(run),
                    "\n          negative=-5, byte=200, ratio=0.1, colour=BLUE,");
    assert_lacks(run->out, "\033");
    g_autoptr(Json) plain = sample(target, "-n 1");
    ck_assert(json_is_null(json_at(
        frame_with(thread_named(json_at(plain, "snapshots.0"), "spinner"), "numbers"), "args")));
}
