/* JavaScript's frames. $NODE is the program to test; by default it is the installed one. */
#include "support/suites.h"
#include "support/traced.h"

#define NODE "${NODE:-node} "
#define TRACED SOURCE_DIR "/tests/targets/traced.js "
#define BUSY SOURCE_DIR "/tests/targets/busy.js "

#define SKIP_UNLESS_READABLE()                                                                     \
    SKIP_UNDER_YAMA();                                                                             \
    SKIP_UNLESS(!ON_AARCH64, "V8 is read only on x86-64")

static Json *await_trace(Program *target)
{
    g_autofree char *line = program_read_line(target);
    unsigned quiet = 0;
    AWAIT(
        (g_usleep(2000), quiet = count_threads_in(target->pid, "RD") ? 0 : quiet + 1, quiet == 10));
    return json_parse(line);
}

static const Json *thread_in_rest(const Json *document)
{
    FOR_EACH (thread, document, "snapshots.0.threads")
        FOR_EACH (frame, thread, "frames")
            if (g_str_equal(text_or_empty_at(frame, "function"), "rest"))
                return thread;
    ck_abort_msg("no thread is in rest");
    return NULL;
}

/* V8's own trace adds a type to some names of Node's functions, so only the target's are compared.
 */
static void assert_same_frames(const Json *thread, const Json *expected)
{
    size_t index = 0;
    g_autofree char *chain = chain_of(thread);
    FOR_EACH (frame, thread, "frames") {
        if (!g_str_equal(text_or_empty_at(frame, "runtime"), "v8") ||
            !text_or_empty_at(frame, "file")[0])
            continue;
        const Json *truth = json_array_get(expected, index++);
        ck_assert_msg(truth, "too many frames: %s", chain);
        ck_assert_str_eq(text_at(frame, "file"), text_at(truth, "1"));
        ck_assert_msg(number_at(frame, "line") == number_at(truth, "2"),
                      "%s is at line %ld, not %ld", text_at(frame, "function"),
                      number_at(frame, "line"), number_at(truth, "2"));
        if (g_str_has_suffix(text_at(frame, "file"), "traced.js"))
            ck_assert_str_eq(text_at(frame, "function"), json_is_null(json_at(truth, "0"))
                                                             ? "<anonymous>"
                                                             : text_at(truth, "0"));
        ck_assert(!flag_at(frame, "approximate"));
    }
    ck_assert_uint_eq(index, json_array_size(expected));
    assert_whole_stack(thread, "uv_run");
    assert_lacks(chain, "could not be read");
}

static const char *const tiers[] = {"interpreter", "sparkplug",   "maglev",
                                    "turbofan",    "deoptimized", "turbofan worker"};

TEST_EACH(stacks_are_those_of_error_stack_in_every_tier, G_N_ELEMENTS(tiers))
{
    SKIP_UNLESS_READABLE();
    g_autoptr(Program) target =
        target_start(NODE "--no-concurrent-recompilation " TRACED "%s 2>/dev/null", tiers[_i]);
    g_autoptr(Json) truth = await_trace(target), document = sample(target, "-n 1 -a");
    const Json *thread = thread_in_rest(document);
    assert_same_frames(thread, truth);
    if (!g_str_equal(tiers[_i], "maglev"))
        ck_assert_int_eq(flag_at(frame_with(thread, "innermost"), "inlined"), _i >= 2);
}

TEST_EACH(a_core_and_a_recording_have_the_same_stack, 2)
{
    SKIP_UNLESS_READABLE();
    g_autoptr(Scratch) scratch = scratch_new();
    g_autoptr(Program) target = target_start(NODE TRACED "turbofan 2>/dev/null");
    g_autoptr(Json) truth = await_trace(target);
    g_autoptr(Program) saver =
        _i ? program_run("gdb -nx -batch -readnever -p %d -ex 'gcore %s/saved'", target->pid,
                         scratch)
           : program_run("stackshot record -n 1 -p %d -o %s/saved", target->pid, scratch);
    program_output(saver);
    g_autofree char *command =
        g_strdup_printf("stackshot %s %s/saved", _i ? "core" : "report", scratch);
    g_autoptr(Json) document = run_json(command);
    assert_same_frames(thread_in_rest(document), truth);
}

TEST_EACH(an_addons_frames_are_in_call_order_with_javascript, 4)
{
    SKIP_UNLESS_READABLE();
    g_autoptr(Program) target = target_start(NODE "--no-concurrent-recompilation " TRACED
                                                  "%s $STACKSHOT_TARGETS/addon.node 2>/dev/null",
                                             tiers[_i]);
    g_autoptr(Json) truth = await_trace(target), document = sample(target, "-n 1 -a");
    const Json *thread = thread_in_rest(document);
    assert_same_frames(thread, truth);
    ck_assert_int_eq(number_at(frame_with(thread, "call_back"), "line"),
                     marked_line("addon.c", "call_back"));
    g_autoptr(Program) folded = program_run("stackshot -p %d -n 1 -a -f folded", target->pid);
    assert_contains(program_output(folded),
                    ";warmUp;throughAddon;enter_addon;call_back;napi_call_function;calledBack;");
}

/* Debian's libnode is stripped of them. */
static bool names_its_builtins(void)
{
    return try_shell("node=$(which " NODE "); readelf -sW $node "
                     "$(ldd $node | grep -o \"/.*libnode[^ ]*\") | grep -q Builtins_ArrayMap");
}

TEST(libuv_stays_and_v8_folds_away)
{
    SKIP_UNLESS_READABLE();
    g_autoptr(Program) target = target_start(NODE TRACED "interpreter 2>/dev/null");
    g_autoptr(Json) truth = await_trace(target);
    g_autoptr(Program) folded = program_run("stackshot -p %d -n 1 -a -f folded", target->pid);
    assert_contains(program_output(folded), "uv_run;");
    bool has_names = names_its_builtins();
    assert_contains(folded->out, has_names ? ";throughBuiltin;Array.map;<anonymous>;größe;"
                                           : ";throughBuiltin;<anonymous>;größe;");
    assert_contains(folded->out, ";größe;innermost;rest;Atomics.wait;");
    assert_lacks(folded->out, "Builtins_");
    g_autoptr(Program) native =
        program_run("stackshot -p %d -n 1 -a -f folded --native", target->pid);
    assert_contains(program_output(native),
                    has_names ? "Builtins_InterpreterEntryTrampoline" : ";throughBuiltin;libnode");
}

/* Returns whether the thread is in the chain. Its functions must be the first so many, in order. */
static bool check_chain(const Json *thread)
{
    static const char *const chain[] = {"run", "first", "second", "third", "fourth", "fifth"};
    size_t next = 0;
    for (size_t i = length_at(thread, "frames"); i > 0; i--) {
        const Json *frame = json_array_get(json_at(thread, "frames"), i - 1);
        const char *name = text_or_empty_at(frame, "function");
        if (!g_str_equal(text_or_empty_at(frame, "file"), "chain.js") ||
            !g_ascii_isalpha(name[0]) || strchr(name, '.'))
            continue;
        g_autofree char *all = chain_of(thread);
        ck_assert_msg(next < G_N_ELEMENTS(chain) && g_str_equal(name, chain[next]), "%s", all);
        /* Each is on a line of its own, from the last up. */
        if (!json_is_null(json_at(frame, "line")))
            ck_assert_msg(number_at(frame, "line") == 7 - (long)next, "%s in %s", name, all);
        next++;
    }
    return next > 0;
}

TEST_EACH(a_running_thread_has_only_stacks_that_it_can_have, 4)
{
    SKIP_UNLESS_READABLE();
    static const char *const commands[] = {
        "--jitless " BUSY "calls", "--max-optimized-bytecode-size=1 " BUSY "calls",
        "--no-turbo-inlining " BUSY "calls", "--expose-gc --stress-compaction " BUSY "recompile"};
    g_autoptr(Program) target = target_start(NODE "%s 2>/dev/null", commands[_i]);
    /* The last spends most of its time collecting, outside the chain. */
    unsigned count = _i == 3 ? 1500 : 500;
    g_autofree char *options = g_strdup_printf("-n %u -r 1000", count);
    g_autoptr(Json) document = sample(target, options);
    unsigned whole = 0, in_chain = 0;
    FOR_EACH (snapshot, document, "snapshots") {
        const Json *thread = json_at(snapshot, "threads.0");
        bool is_whole = flag_at(thread, "complete") && !frame_with(thread, "could not be read");
        /* Code that the collector moves just after the sample is a gap. */
        whole += _i == 3 ? flag_at(thread, "complete") : is_whole;
        in_chain += is_whole && check_chain(thread);
    }
    ck_assert_uint_ge(in_chain, 100);
    ck_assert_msg(whole >= 0.97 * count, "%u of %u", whole, count);
}

/* Runs a stripped copy of node, and of its libnode if it has one, which is made in `scratch`. */
static Program *start_stripped(const char *scratch, const char *arguments)
{
    g_autoptr(Program) copy = program_run("sh -ec 'cd %s; node=$(which " NODE
                                          "); ln -s $(dirname $node)/../lib installed; "
                                          "for file in $node $(ldd $node | grep -o /.*libnode[^\\ "
                                          "]*); do strip -o ${file##*/} $file; done'",
                                          scratch);
    program_output(copy);
    return target_start("env -C %s LD_LIBRARY_PATH=.:installed ./node %s 2>/dev/null", scratch,
                        arguments);
}

TEST(a_stripped_build_has_the_lines_of_sparkplugs_code)
{
    SKIP_UNLESS_READABLE();
    g_autoptr(Scratch) scratch = scratch_new();
    g_autoptr(Program) target = start_stripped(scratch, TRACED "sparkplug");
    g_autoptr(Json) truth = await_trace(target), document = sample(target, "-n 1 -a");
    assert_same_frames(thread_in_rest(document), truth);
}

TEST(a_stripped_build_has_the_interpreters_line_and_marks_it_as_approximate)
{
    SKIP_UNLESS_READABLE();
    g_autoptr(Scratch) scratch = scratch_new();
    g_autoptr(Program) target = start_stripped(scratch, "--jitless " BUSY "add");
    g_autoptr(Json) document = sample(target, "-n 100 -r 500");
    long line = marked_line("busy.js", "add"), at_line = 0;
    FOR_EACH (snapshot, document, "snapshots") {
        const Json *frame = frame_with(json_at(snapshot, "threads.0"), "modes.add");
        at_line += frame && number_at(frame, "line") == line && flag_at(frame, "approximate");
    }
    ck_assert_int_ge(at_line, 25);
}

static void assert_first_finding(const char *arguments, const char *function, const char *via)
{
    g_autoptr(Program) target = target_start(NODE BUSY "%s", arguments);
    g_autoptr(Json) document = sample(target, "-n 100 -r 200 --show 0");
    g_autofree char *place = g_strdup_printf("%s, targets/busy.js:%d, via %s", function,
                                             marked_line("busy.js", function), via);
    assert_contains(text_at(first_own_finding(document), "text"), place);
}

TEST(time_is_charged_to_the_users_line_via_the_language)
{
    SKIP_UNLESS_READABLE();
    assert_first_finding("parse", "load", "JSON.parse");
}

TEST_EACH(an_expression_that_backtracks_is_named_with_its_pattern, 2)
{
    SKIP_UNLESS_READABLE();
    assert_first_finding(_i ? "regexp 10" : "regexp 0", "validate", "RegExp /^([a-z]+)+@shop$/");
}

TEST(collections_are_events_that_are_blamed_on_the_allocation)
{
    SKIP_UNLESS_READABLE();
    g_autoptr(Program) target = target_start(NODE "--single-threaded-gc " BUSY "churn");
    g_autoptr(Json) document = sample(target, "-n 200 -r 200 --show 0");
    const char *text = "";
    FOR_EACH (finding, document, "findings")
        text = g_str_equal(text_at(finding, "kind"), "gc") ? text_at(finding, "text") : text;
    g_autofree char *place = g_strdup_printf("busy.js:%d", marked_line("busy.js", "churn"));
    assert_contains(text, place);
}
