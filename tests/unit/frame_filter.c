/* Which frames of a stack are shown. */
#include "analysis/frame_filter.h"
#include "support/profile_builder.h"
#include "support/suites.h"

#define STARTUP " < __libc_start_call_main in libc.so.6 < __libc_start_main in libc.so.6 < _start"

#define shown(...) shown_names((SpanSpec){.stack = __VA_ARGS__})

static const char *shown_names(SpanSpec spec)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    g_autoptr(GPtrArray) frames = filtered_frames(make_sample_spec(app, spec));
    GString *text = g_string_new(NULL);
    for (unsigned i = 0; i < frames->len; i++)
        append_item(text, " < ", "%s", ((const Frame *)frames->pdata[i])->function->name);
    return keep_text(text);
}

TEST(the_code_that_starts_a_program_or_a_thread_is_hidden)
{
    ck_assert_str_eq(shown("work a.c:1 < main main.c:5" STARTUP), "work < main");
    ck_assert_str_eq(shown("work a.c:1 < start_thread in libc.so.6 < clone3 in libc.so.6"), "work");
}

TEST(start_up_code_is_known_by_name_in_a_static_program)
{
    ck_assert_str_eq(shown("main main.c:5 < __libc_start_main < _start"), "main");
}

TEST(a_stripped_entry_point_is_hidden)
{
    ck_assert_str_eq(shown("0x1200 < __libc_start_main in libc.so.6 < 0x1040"), "app+0x1200");
}

TEST(a_nameless_root_that_calls_the_program_itself_is_shown)
{
    ck_assert_str_eq(shown("work < 0x1040"), "work < app+0x1040");
}

TEST(the_main_that_rust_generates_is_hidden)
{
    ck_assert_str_eq(
        shown("app::main main.rs:3 < std::rt::lang_start /rustc/1/rt.rs:9 < main" STARTUP),
        "app::main");
}

TEST(the_root_of_a_stack_that_ends_early_is_not_taken_for_start_up_code)
{
    ck_assert_str_eq(shown("compare a.c:1 < qsort in libc.so.6", .stack_end = STACK_CORRUPT),
                     "compare < qsort");
}

TEST(a_call_into_the_runtime_is_one_frame)
{
    ck_assert_str_eq(
        shown("write in libc.so.6 < _IO_flush in libc.so.6 < printf in libc.so.6 < main main.c:5"),
        "printf < main");
}

TEST(a_callback_from_the_runtime_is_shown)
{
    ck_assert_str_eq(
        shown("compare a.c:1 < msort in libc.so.6 < qsort in libc.so.6 < main main.c:5"),
        "compare < qsort < main");
}

TEST(code_inlined_from_system_headers_is_runtime)
{
    ck_assert_str_eq(shown("std::swap /usr/include/c++/12/move.h:9 inlined < "
                           "std::sort /usr/include/c++/12/algo.h:4 inlined < rank rank.cc:7"),
                     "std::sort < rank");
}

TEST(other_libraries_keep_all_their_frames)
{
    ck_assert_str_eq(shown("longest_match in libz.so.1 < deflate in libz.so.1 < main main.c:5"),
                     "longest_match < deflate < main");
}

TEST(a_stack_that_is_all_runtime_loses_only_its_start_up_code)
{
    ck_assert_str_eq(shown("fflush in libc.so.6 < exit in libc.so.6" STARTUP), "fflush < exit");
}

TEST(a_guessed_frame_is_never_hidden)
{
    ck_assert_str_eq(shown("read in libc.so.6 < fill in libc.so.6 guessed < fread in libc.so.6 < "
                           "main main.c:5"),
                     "read < fill < fread < main");
}

TEST(a_signal_frame_is_never_hidden)
{
    ck_assert_str_eq(shown("on_alarm a.c:1 < " SIGNAL_FRAME_NAME " in libc.so.6 < "
                           "read in libc.so.6 < main main.c:5"),
                     "on_alarm < " SIGNAL_FRAME_NAME " < read < main");
}

TEST(a_runtime_function_is_shown_by_the_name_that_was_called)
{
    ck_assert_str_eq(shown("__strlen_avx2 in libc.so.6 < main main.c:5 calls strlen"),
                     "strlen < main");
}

TEST(a_python_function_never_takes_the_name_that_the_interpreter_called)
{
    ck_assert_str_eq(shown("work app.py:3 in none < run threading.py:982 in none < "
                           "start ext.c:5 calls PyObject_Call < main main.c:5"),
                     "work < run < start < main");
}

TEST(a_sample_with_no_stack_has_no_frames)
{
    ck_assert_str_eq(shown(NULL), "");
}
