/* The parts of reading CPython that need no process: line tables, layouts, merging and folding. */
#include "analysis/attribution.h"
#include "profile/paths.h"
#include "runtimes/python/layouts.h"
#include "runtimes/python/line_table.h"
#include "runtimes/python/threads.h"
#include "support/profile_builder.h"
#include "support/suites.h"
#include "unwind/merge.h"

#define TABLE(text) bytes_of(text, sizeof(text) - 1)
#define LIBRARY "/usr/lib/python3.11/"
#define IN_PYTHON " in /usr/bin/python3.11"

/* The lines of the first `count` instructions, of a function that starts at line 10. */
static const char *lines_of(unsigned minor, Bytes table, int count)
{
    GString *text = g_string_new(NULL);
    for (int64_t i = -1; i < count; i++)
        append_item(text, " ", "%u", python_line_at(minor, table, 10, 2 * i));
    return keep_text(text);
}

TEST(an_old_line_table_has_steps_both_ways)
{
    ck_assert_str_eq(lines_of(8, TABLE("\0\1\4\x7f\0\x03\2\xfe"), 5), "10 11 11 141 139 139");
}

TEST(a_table_of_ranges_has_instructions_with_no_line)
{
    ck_assert_str_eq(lines_of(10, TABLE("\2\1\2\x80\0\x7f\4\xff"), 5), "10 11 0 137 137 0");
}

TEST(a_table_of_locations_has_each_form)
{
    /* A short form, one of the next line, no line, no columns with -3, and a long one with +100. */
    Bytes table = TABLE("\x80\x05"
                        "\xd9\x04\x09"
                        "\xf8"
                        "\xe8\x07"
                        "\xf0\x48\x03\x00\x01\x02");
    ck_assert_str_eq(lines_of(11, table, 7), "10 10 11 11 0 8 108 0");
}

TEST(a_line_before_the_first_is_unknown)
{
    ck_assert_str_eq(lines_of(9, TABLE("\0\xf0"), 1), "10 0");
}

TEST(only_known_versions_have_a_layout)
{
    PythonLayout layout;
    ck_assert(python_layout_find(11, (Bytes){0}, &layout) && layout.minor == 11);
    ck_assert(!python_layout_find(7, (Bytes){0}, &layout));
    uint64_t runtime[DEBUG_OFFSETS_SIZE / 8];
    for (size_t i = 0; i < G_N_ELEMENTS(runtime); i++)
        runtime[i] = 8;
    Bytes bytes = bytes_of(runtime, sizeof runtime);
    runtime[1] = 0x030d00f0;
    ck_assert(!python_layout_find(13, bytes, &layout));
    runtime[0] = bytes_u64(TABLE("xdebugpy"), 0);
    ck_assert(python_layout_find(13, bytes, &layout) && layout.is_free_threaded);
    ck_assert(!python_layout_find(14, bytes, &layout));
    runtime[5] = UINT64_C(1) << 40;
    ck_assert(!python_layout_find(13, bytes, &layout));
    runtime[5] = 8;
    runtime[1] = 0x031000f0;
    ck_assert(!python_layout_find(16, bytes, &layout));
}

TEST(a_managed_frame_goes_inside_the_native_one_that_holds_its_anchor)
{
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(RawFrame));
    g_autoptr(GArray) managed = g_array_new(false, false, sizeof(ManagedFrame));
    for (uint64_t sp = 100; sp <= 400; sp += 100)
        g_array_append_vals(frames, &(RawFrame){.module_address = sp, .sp = sp}, 1);
    const ManagedFrame inserted[] = {
        {NULL, 1, 200}, {NULL, 2, 299}, {NULL, 3, 300}, {NULL, 4, NO_ANCHOR}};
    g_array_append_vals(managed, inserted, G_N_ELEMENTS(inserted));
    merge_managed_frames(frames, (ManagedStack){.frames = managed}, NULL);
    GString *text = g_string_new(NULL);
    for (unsigned i = 0; i < frames->len; i++)
        append_item(text, " ", "%u", (unsigned)g_array_index(frames, RawFrame, i).module_address);
    ck_assert_str_eq(keep_text(text), "100 1 2 200 3 300 400 4");
}

static const char *shown(const char *stack, bool with_native)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    const Sample *sample = make_sample(app, stack);
    app->options.with_native = with_native;
    g_autoptr(GPtrArray) frames = report_frames(build_report(app), sample);
    GString *text = g_string_new(NULL);
    for (unsigned i = 0; i < frames->len; i++)
        append_item(text, " < ", "%s", ((const Frame *)frames->pdata[i])->function->name);
    return keep_text(text);
}

TEST(the_interpreters_own_frames_are_folded_only_beside_pythons)
{
    const char *stack = "blur in /opt/app/ext.so < call" IN_PYTHON
                        " < draw app.py:3 < eval" IN_PYTHON " < main app.c:9";
    ck_assert_str_eq(shown(stack, false), "blur < draw < main");
    ck_assert_str_eq(shown(stack, true), "blur < call < draw < eval < main");
    ck_assert_str_eq(shown("eval" IN_PYTHON " < main app.c:9", false), "eval < main");
}

static const char *const blames[][2] = {
    {"loads " LIBRARY "json/__init__.py:346 < parse shop.py:12", "parse shop.py:12 via json.loads"},
    {"Session.get /v/lib/python3.9/site-packages/requests/sessions.py:6 < fetch shop.py:4",
     "fetch shop.py:4 via Session.get"},
    {"get /usr/lib/python3/dist-packages/requests/api.py:7 < fetch shop.py:4",
     "fetch shop.py:4 via requests.api.get"},
    {"poll " LIBRARY "selectors.py:4 < serve /v/site-packages/web.py:8 < <module> /v/bin/web.py:3",
     "serve /v/site-packages/web.py:8 via selectors.poll"},
    {"blur ext.c:4 in /opt/app/ext.so < draw shop.py:3", "blur ext.c:4"},
    {"work /home/python3.11/shop.py:3 < main shop.py:9", "work /home/python3.11/shop.py:3"},
};

TEST_EACH(the_users_line_is_blamed, G_N_ELEMENTS(blames))
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    const Sample *sample = make_sample(app, blames[_i][0]);
    Site site = blamed_site(build_report(app)->attribution, sample);
    g_autofree char *text =
        g_strconcat(frame_as_text(site.frame), site.via ? " via " : NULL, site.via, NULL);
    ck_assert_str_eq(text, blames[_i][1]);
}

TEST(a_users_file_is_not_taken_for_the_librarys_of_the_same_name)
{
    ck_assert(
        python_function_is("/opt/lib64/python3.13t/queue.py", "Queue.get", "queue.py", "get"));
    ck_assert(!python_function_is("/srv/shop/queue.py", "Queue.get", "queue.py", "get"));
    ck_assert(!python_function_is(LIBRARY "site-packages/queue.py", "get", "queue.py", "get"));
    ck_assert(!python_function_is(LIBRARY "queue.py", "Queue.forget", "queue.py", "get"));
}

static void mark_as_freed(void *is_freed)
{
    *(bool *)is_freed = true;
}

TEST(another_runtimes_data_is_not_taken_for_a_python_thread)
{
    bool is_freed = false;
    Task task = {.managed = {MANAGED_READ, &is_freed, mark_as_freed}};
    const PythonThread *thread = python_thread_of(&task);
    ck_assert(is_freed);
    ck_assert_int_eq(task.managed.state, MANAGED_UNREAD);
    ck_assert_ptr_eq(python_thread_of(&task), thread);
    managed_frames_clear(&task.managed);
}
