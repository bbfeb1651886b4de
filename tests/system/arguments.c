/* --args */
#include "arch/arch.h"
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

TEST_EACH(arguments_are_right_or_said_to_be_gone, 5)
{
    static const char *const builds[] = {"gcc-O0", "clang-O0", "i386", "gcc-O2", "clang-O2"};
    g_autofree char *name = g_strconcat("arguments-", builds[_i], NULL);
    SKIP_UNLESS_BUILT(name);
    g_autoptr(Program) target = target_start("%s", name);
    AWAIT(count_threads_in(target->pid, "S") == 2);
    g_autoptr(Json) document = sample(target, "-n 3 -r 50 --args");
    FOR_EACH (snapshot, document, "snapshots") {
        for (size_t i = 0; i < 2 * G_N_ELEMENTS(expected); i++) {
            const Json *thread = thread_named(snapshot, i % 2 ? "spinner" : "sleeper");
            const char *value = value_of(thread, expected[i / 2].function, expected[i / 2].name);
            bool is_lost =
                expected[i / 2].may_be_lost && _i >= 3 && g_str_equal(value, "<optimized out>");
            bool was_late =
                g_str_equal(expected[i / 2].name, "on_heap") && g_str_has_prefix(value, "0x");
            /* AArch64 keeps it in a vector register, and those are not copied. */
            is_lost |= _i >= 3 && arch_native() == &arch_aarch64 &&
                       g_str_equal(expected[i / 2].name, "ratio") &&
                       g_str_equal(value, "<unavailable>");
            ck_assert_msg(is_lost || was_late || g_str_equal(value, expected[i / 2].value),
                          "%s is %s", expected[i / 2].name, value);
        }
    }
}

static bool shows_heap_string(const Program *target)
{
    g_autoptr(Json) document = sample(target, "-n 1 --args");
    const Json *thread = thread_named(json_at(document, "snapshots.0"), "sleeper");
    return value_of(thread, "strings", "on_heap")[0] == '"';
}

/* On a busy machine it can be too late to read, and then only its address is shown. */
TEST(a_string_on_the_heap_is_read_in_time)
{
    SKIP_UNLESS(slowness() == 1, "this machine is too slow");
    g_autoptr(Program) target = target_start("arguments-gcc-O0");
    AWAIT(count_threads_in(target->pid, "S") == 2);
    AWAIT(shows_heap_string(target));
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
