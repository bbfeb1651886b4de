/* Functions, files and lines of known call chains. */
#include <sys/syscall.h>

#include "profile/load.h"
#include "support/document.h"
#include "support/suites.h"

static const char *const chain_builds[] = {
    "chain-gcc-O0",   "chain-gcc-O2",   "chain-gcc-fp",    "chain-clang-O0",
    "chain-clang-O2", "chain-clang-fp", "chain-debuglink",
};

static const char *const other_builds[] = {
    "chain-gcc-Os",      "chain-clang-Os",    "chain-gcc-dwarf4", "chain-clang-dwarf4",
    "chain-gcc-lines",   "chain-clang-lines", "chain-gcc-lto",    "chain-clang-lto",
    "chain-gcc-split",   "chain-clang-split", "chain-compressed", "chain-debug-frame",
    "chain-collected",   "chain-dwz",         "chain-static",     "chain-static-pie",
    "chain-no-pie",      "chain-lld",         "chain-mold",       "chain-musl",
    "chain-musl-static", "chain-i386-O0",     "chain-i386-O2",
};

static void assert_marked_frame(const Json *thread, const char *function)
{
    const Json *frame = frame_with(thread, function);
    ck_assert_str_ne(text_at(frame, "unwound_by"), "scan");
    ck_assert_str_eq(text_at(frame, "file"), SOURCE_DIR "/tests/targets/chain.c");
    /* For AArch64, clang gives some of the loop's instructions line 0. */
    if (ON_AARCH64 && json_is_null(json_at(frame, "line")) && g_str_equal(function, "spin_leaf"))
        return;
    ck_assert_int_eq(number_at(frame, "line"), marked_line("chain.c", function));
    ck_assert_int_eq(flag_at(frame, "inlined"), g_str_equal(function, "inlined_step"));
    assert_contains(text_at(frame, "source"), function);
}

static void assert_chain(const Json *thread, const char *chain)
{
    assert_whole_stack(thread, chain);
    g_auto(GStrv) functions = g_strsplit(chain, " < ", -1);
    for (char **function = functions; *function; function++)
        assert_marked_frame(thread, *function);
}

static Program *start_chain(const char *build)
{
    Program *target = target_start("%s", build);
    AWAIT(state_of(target->pid) == 'S');
    return target;
}

/* glibc's sleep changed from one to the other in 2.31. */
static const char *sleeping_call_of(const Program *target)
{
    return is_asleep_in(target->pid, SYS_nanosleep) ? "nanosleep" : "clock_nanosleep";
}

TEST_EACH(known_chains_have_exact_functions_and_lines, 2 * G_N_ELEMENTS(chain_builds))
{
    SKIP_UNLESS_BUILT(chain_builds[_i / 2]);
    g_autoptr(Program) target = start_chain(chain_builds[_i / 2]);
    const char *call = sleeping_call_of(target);
    g_autofree char *options = g_strconcat("-n 3 -r 200 ", STOP_MODE(_i), NULL);
    g_autoptr(Json) document = sample(target, options);
    ck_assert_int_eq(length_at(document, "snapshots"), 3);
    FOR_EACH (snapshot, document, "snapshots") {
        const Json *spinner = thread_named(snapshot, "spinner");
        const Json *main_thread = json_at(snapshot, "threads.0");
        assert_chain(spinner, "spin_leaf < inlined_step < middle < outer < spinner");
        assert_chain(main_thread, "sleep_leaf < inlined_step < middle < outer < main");
        assert_whole_stack(main_thread, "sleep < sleep_leaf");
        ck_assert_str_eq(text_at(spinner, "state"), "running");
        ck_assert(json_is_null(json_at(spinner, "syscall")));
        ck_assert_str_eq(text_at(main_thread, "state"), "sleeping");
        ck_assert_str_eq(text_at(main_thread, "syscall"), call);
    }
}

TEST_EACH(every_toolchain_gives_exact_functions_and_lines, G_N_ELEMENTS(other_builds))
{
    SKIP_UNLESS_BUILT(other_builds[_i]);
    g_autoptr(Program) target = start_chain(other_builds[_i]);
    g_autoptr(Json) document = sample(target, "-n 2 -r 200");
    FOR_EACH (snapshot, document, "snapshots") {
        assert_chain(thread_named(snapshot, "spinner"),
                     "spin_leaf < inlined_step < middle < outer < spinner");
        assert_chain(json_at(snapshot, "threads.0"),
                     "sleep_leaf < inlined_step < middle < outer < main");
    }
}

TEST_EACH(without_dwarf_no_frame_is_dropped, 3)
{
    static const char *const builds[] = {"chain-gcc-no-tables", "chain-clang-no-tables",
                                         "chain-mini"};
    SKIP_UNLESS_BUILT(builds[_i]);
    g_autoptr(Program) target = start_chain(builds[_i]);
    g_autoptr(Json) document = sample(target, "-n 1");
    const Json *spinner = thread_named(json_at(document, "snapshots.0"), "spinner");
    assert_whole_stack(spinner, "spin_leaf < middle < outer < spinner");
    assert_whole_stack(json_at(document, "snapshots.0.threads.0"),
                       "sleep_leaf < middle < outer < main");
    ck_assert_str_eq(text_at(frame_with(spinner, "outer"), "unwound_by"),
                     _i < 2 ? "prologue" : "cfi");
}

TEST_EACH(rust_and_go_have_exact_functions_and_lines, 2)
{
    SKIP_UNLESS_BUILT(_i ? "chain-go" : "chain-rust");
    const char *source = _i ? "chain.go" : "chain.rs";
    const char *const functions[] = {_i ? "spin_leaf" : "sleep_leaf", "inlined_step", "middle"};
    g_autoptr(Program) target = _i ? start_spinning_go("chain-go") : start_chain("chain-rust");
    g_autoptr(Json) document = sample(target, "-n 1");
    const Json *found = NULL;
    FOR_EACH (thread, document, "snapshots.0.threads")
        if (frame_with(thread, functions[0]))
            found = thread;
    assert_whole_stack(found,
                       _i ? "main.(*till).spin_leaf < main.inlined_step < main.middle < main.main"
                          : "chain::shop::inlined_step < chain::shop::Till<T>::middle");
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++)
        ck_assert_int_eq(number_at(frame_with(found, functions[i]), "line"),
                         marked_line(source, functions[i]));
    ck_assert(flag_at(frame_with(found, "inlined_step"), "inlined"));
}

TEST_EACH(handlers_null_calls_and_coroutines_have_whole_stacks, 2)
{
    SKIP_UNLESS_BUILT(_i ? "moments-i386" : "moments");
    g_autoptr(Program) target = target_start(_i ? "moments-i386" : "moments");
    AWAIT(count_threads_in(target->pid, "S") == 5);
    g_autoptr(Json) document = sample(target, "-n 1");
    const Json *snapshot = json_at(document, "snapshots.0");
    static const char *const handling[] = {"handler", "own-stack", "own-stack-busy", "null"};
    for (size_t i = 0; i < G_N_ELEMENTS(handling); i++)
        assert_whole_stack(thread_named(snapshot, handling[i]),
                           "stay < handler < <signal handler called>");
    assert_whole_stack(thread_named(snapshot, "handler"), "interrupted < in_handler");
    assert_whole_stack(thread_named(snapshot, "own-stack"), "interrupted < on_own_stack");
    assert_whole_stack(thread_named(snapshot, "own-stack-busy"), "interrupted < on_own_stack");
    assert_whole_stack(thread_named(snapshot, "null"), "<signal handler called> < ? < call_null");
    assert_whole_stack(thread_named(snapshot, "coroutine"), "stay < coroutine");
}

TEST_EACH(sleeping_threads_are_not_woken, G_N_ELEMENTS(chain_builds))
{
    SKIP_UNLESS_BUILT(chain_builds[_i]);
    g_autoptr(Program) target = start_chain(chain_builds[_i]);
    long switches = status_number(target->pid, "voluntary_ctxt_switches");
    g_autoptr(Json) document = sample(target, "-n 20 -r 1000");
    ck_assert_int_eq(status_number(target->pid, "voluntary_ctxt_switches"), switches);
    assert_whole_stack(json_at(document, "snapshots.19.threads.0"), "sleep_leaf");
}

TEST(stripped_code_goes_by_module_and_offset_with_one_hint)
{
    g_autoptr(Program) target = start_chain("chain-stripped");
    g_autoptr(Json) document = sample(target, "-n 2 -r 100");
    const Json *spinner = thread_named(json_at(document, "snapshots.0"), "spinner");
    assert_whole_stack(spinner, "? < ? < ? < ?");
    ck_assert(json_is_null(json_at(spinner, "frames.0.function")));
    ck_assert(json_is_null(json_at(spinner, "frames.0.line")));

    /* The offset is one that addr2line takes, given the build that was not stripped. */
    g_autoptr(Program) lookup = program_run("addr2line -f -e $STACKSHOT_TARGETS/chain-gcc-O2 %s",
                                            text_at(spinner, "frames.0.offset"));
    assert_contains(program_output(lookup), "spin_leaf");

    g_autoptr(Program) text = program_run("stackshot -p %d -r 100 -n 5", target->pid);
    assert_contains(program_output(text), "chain-stripped+0x");
    g_strdelimit(text->out, "\n", ' ');
    ck_assert_int_eq(count_occurrences(text->out, "module+offset"), 1);
}

TEST_EACH(cpp_names_are_demangled_and_qualified, 2)
{
    SKIP_UNLESS_BUILT(_i ? "names-clang" : "names-gcc");
    g_autoptr(Program) target = target_start(_i ? "names-clang" : "names-gcc");
    AWAIT(count_threads_in(target->pid, "S") == 2);
    g_autoptr(Json) document = sample(target, "-n 1");
    const Json *clerk = json_at(document, "snapshots.0.threads.1");
    assert_whole_stack(clerk, "shop::wait_for_stock");
    ck_assert_int_eq(number_at(frame_with(clerk, "shop::wait_for_stock"), "line"),
                     marked_line("names.cc", "wait_for_stock"));
    const Json *visit = frame_with(clerk, "shop::Catalogue<std::map<");
    assert_contains(text_at(visit, "function"), ">::visit(");
    ck_assert_int_eq(number_at(visit, "line"), marked_line("names.cc", "visit"));
    ck_assert_ptr_null(frame_with(clerk, "_Z"));
}

TEST(a_function_that_ends_by_jumping_into_libc_stays_in_its_own_library)
{
    g_autoptr(Program) target = target_start("names-gcc condition");
    AWAIT(count_threads_in(target->pid, "S") == 2);
    g_autoptr(Scratch) scratch = scratch_new();
    g_autofree char *path = g_build_filename(scratch, "a.shot", NULL);
    g_autoptr(Program) run = program_run("stackshot record -p %d -n 1 -o %s", target->pid, path);
    g_autoptr(Profile) profile = profile_new();
    ck_assert(profile_load(profile, path, NULL));
    const Stack *stack = thread_sample_at(profile->threads->pdata[0], 0)->stack;
    const Frame *frame = NULL;
    /* Before GCC 12 it makes a plain call, and has a frame of its own. */
    for (; stack && !(frame && strstr(frame->function->name, "condition_variable::wait"));
         stack = stack->caller)
        frame = stack->requested_callee ? stack->requested_callee
                                        : &g_array_index(stack->location->frames, Frame, 0);
    ck_assert_ptr_nonnull(frame);
    assert_contains(frame->function->name, "std::condition_variable::wait");
    assert_contains(frame->function->module, "libstdc++");
}

TEST(a_name_that_dwarf_gives_without_its_scopes_comes_from_the_symbol)
{
    SKIP_UNLESS_BUILT("constructors");
    g_autoptr(Program) target = start_chain("constructors");
    g_autoptr(Json) document = sample(target, "-n 1");
    assert_whole_stack(json_at(document, "snapshots.0.threads.0"),
                       "shop::Index::Index(int) < main");
}

TEST(a_call_that_was_stopped_before_keeps_its_name)
{
    g_autoptr(Program) target = start_chain("chain-gcc-O2");
    const char *call = sleeping_call_of(target);
    json_decref(sample(target, "-n 1 --stop all"));
    AWAIT(state_of(target->pid) == 'S');
    g_autoptr(Json) second = sample(target, "-n 1");
    ck_assert_str_eq(text_at(second, "snapshots.0.threads.0.syscall"), call);
}
