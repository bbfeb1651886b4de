/* Which frame of a stack gets the blame for its time. */
#include "analysis/attribution.h"
#include "support/profile_builder.h"
#include "support/suites.h"

static void append_site(GString *text, Site site)
{
    append_item(text, " < ", "%s%s%s", frame_as_text(site.frame), site.via ? " via " : "",
                site.via ? site.via : "");
}

/* As "parse parse.c:8 via strlen". `library` is the pattern of --library, or NULL. */
static const char *blamed_with(const char *library, const char *stack)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    g_autoptr(GRegex) regex = library ? g_regex_new(library, 0, 0, NULL) : NULL;
    app->options.library = regex;
    const Sample *sample = make_sample(app, stack);
    GString *text = g_string_new(NULL);
    append_site(text, blamed_site(build_report(app)->attribution, sample));
    return keep_text(text);
}

static const char *blamed(const char *stack)
{
    return blamed_with(NULL, stack);
}

static const char *own_sites_of(const char *stack)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    const Sample *sample = make_sample(app, stack);
    g_autoptr(GArray) sites = user_sites(build_report(app)->attribution, sample);
    GString *text = g_string_new(NULL);
    for (unsigned i = 0; i < sites->len; i++)
        append_site(text, g_array_index(sites, Site, i));
    return keep_text(text);
}

TEST(the_innermost_line_of_the_users_code_gets_the_blame)
{
    ck_assert_str_eq(blamed("spin work.c:12 < main main.c:5"), "spin work.c:12");
    ck_assert_str_eq(blamed("hash map.h:3 inlined < insert map.c:9"), "hash map.h:3");
}

TEST(time_in_the_runtime_is_charged_to_the_line_that_called_it)
{
    ck_assert_str_eq(blamed("_int_malloc malloc.c:40 in libc.so.6 < malloc malloc.c:9 in libc.so.6"
                            " < grow list.c:8 < main main.c:5"),
                     "grow list.c:8 via malloc");
}

TEST(a_packaged_library_is_not_blamed_even_if_it_has_lines)
{
    ck_assert_str_eq(blamed("deflate deflate.c:70 in libz.so.1 < pack pack.c:8"),
                     "pack pack.c:8 via deflate");
}

TEST(a_library_that_no_package_installed_is_the_users_own)
{
    ck_assert_str_eq(blamed("mix mix.c:7 in /opt/app/libmix.so < main main.c:5"), "mix mix.c:7");
    ck_assert_str_eq(blamed("mix mix.c:7 in /usr/local/lib/libmix.so < main main.c:5"),
                     "mix mix.c:7");
}

TEST(a_packaged_program_is_blamed_and_not_its_libraries)
{
    ck_assert_str_eq(blamed("deflate in libz.so.1 < zip in /usr/bin/gzip"), "zip via deflate");
}

TEST(a_callback_is_blamed_and_not_the_call_that_led_to_it)
{
    ck_assert_str_eq(blamed("compare a.c:1 < qsort in libc.so.6 < main main.c:5"), "compare a.c:1");
}

TEST(system_headers_crates_and_gos_runtime_are_not_blamed)
{
    ck_assert_str_eq(blamed("std::sort /usr/include/c++/12/algo.h:4 inlined < rank rank.cc:7"),
                     "rank rank.cc:7 via std::sort");
    ck_assert_str_eq(blamed("de::parse /home/a/.cargo/registry/src/de.rs:4 < load main.rs:7"),
                     "load main.rs:7 via de::parse");
    ck_assert_str_eq(blamed("runtime.mallocgc malloc.go:4 < main.load main.go:7"),
                     "main.load main.go:7 via runtime.mallocgc");
}

static const char *const library_patterns[] = {"^json_", "json/", "libjson"};

TEST_EACH(the_library_option_matches_a_function_a_file_or_a_module, G_N_ELEMENTS(library_patterns))
{
    const char *stack = "json_load json/load.c:4 in /opt/app/libjson.so < main main.c:5";
    ck_assert_str_eq(blamed_with(library_patterns[_i], stack), "main main.c:5 via json_load");
    ck_assert_str_eq(blamed_with("xml", stack), "json_load json/load.c:4");
}

TEST(a_line_is_preferred_to_a_name_and_a_name_to_an_offset)
{
    ck_assert_str_eq(blamed("0x40 < helper < run a.c:3"), "run a.c:3 via helper");
    ck_assert_str_eq(blamed("0x40 < helper"), "helper");
}

TEST(the_exported_main_of_a_stripped_program_does_not_take_all_the_blame)
{
    ck_assert_str_eq(blamed("0x40 < main"), "app+0x40");
}

TEST(with_only_library_code_its_named_function_is_blamed)
{
    ck_assert_str_eq(blamed("read in libc.so.6 < 0x90 in libuv.so.1 < uv_run in libuv.so.1"),
                     "uv_run via read");
}

TEST(with_only_runtime_code_its_entry_point_is_blamed)
{
    ck_assert_str_eq(blamed("write in libc.so.6 < exit in libc.so.6 < _start"), "exit");
}

TEST(managed_code_is_preferred_to_native_code_with_lines)
{
    ck_assert_str_eq(blamed("gc_alloc gc.c:4 < Cart:Add in [jit] < main main.c:5"),
                     "Cart:Add via gc_alloc");
}

TEST(managed_libraries_and_wrappers_are_not_blamed)
{
    ck_assert_str_eq(blamed("List:Add in [jit library] < Cart:Add in [jit]"),
                     "Cart:Add via List:Add");
    ck_assert_str_eq(blamed("(wrapper alloc) New in [jit] < Cart:Add in [jit]"),
                     "Cart:Add via (wrapper alloc) New");
}

TEST(via_is_the_function_that_the_call_asked_for)
{
    ck_assert_str_eq(blamed("0x9a00 in libz.so.1 < pack pack.c:8 calls deflate"),
                     "pack pack.c:8 via deflate");
}

TEST(a_signal_is_not_taken_for_the_call_that_it_interrupted)
{
    ck_assert_str_eq(blamed(SIGNAL_FRAME_NAME " in libc.so.6 < pack pack.c:8 calls deflate"),
                     "pack pack.c:8 via " SIGNAL_FRAME_NAME);
}

TEST(nothing_is_blamed_for_a_stack_that_could_not_be_read)
{
    ck_assert_str_eq(blamed(NULL), "none");
}

TEST(own_sites_are_all_the_users_frames_with_what_each_calls)
{
    ck_assert_str_eq(
        own_sites_of("strcmp in libc.so.6 < compare a.c:1 < qsort in libc.so.6 < main main.c:5"),
        "compare a.c:1 via strcmp < main main.c:5 via qsort");
}

TEST(a_modules_nameless_frames_in_a_row_are_one_site)
{
    ck_assert_str_eq(own_sites_of("0x10 < 0x20 < 0x30"), "app+0x10");
}

/* Each helper, and a frame of the user's that looks like it. */
static const struct {
    const char *helper, *own;
} look_alikes[] = {
    {"f /rust/deps/hashbrown-0.15/src/raw.rs:4", "f /home/a/rust/src/raw.rs:4"},
    {"f /home/a/.rustup/toolchains/s/lib/rustlib/src/rust/library/core/src/a.rs:4",
     "f /home/a/myrustlib/src/a.rs:4"},
    {"core::fmt::write library/core/src/fmt/mod.rs:4",
     "core::engine::run library/core/src/engine.rs:4"},
    {"core::fmt::write", "core::Engine::run"},
    {"<alloc::vec::Vec<T> as core::clone::Clone>::clone", "<app::Id as core::clone::Clone>::clone"},
    {"<usize as core::fmt::Display>::fmt", "<usize as app::Show>::show"},
    {"f /opt/gcc-14/include/c++/14/bits/stl_algo.h:4", "f /opt/app/include/algo.h:4"},
    {"f /opt/sdk/sysroot/usr/include/string.h:4", "f /usr/src/app/string.h:4"},
    {"std::hash<Id>::operator()", "std::hash<Id>::operator() id.h:4"},
    {"__vfprintf_internal", "__solver_MOD_step"},
    {"sort.Sort /opt/sdk/src/sort/sort.go:4", "main.order /home/a/src/sort/main.go:4"},
    {"net/http.Get net/http/client.go:4", "go.acme.com/net.Get go.acme.com/net/client.go:4"},
    {"cmpbody /usr/local/go/src/internal/bytealg/a.s:4", "cmpbody /home/a/src/internal/a.c:4"},
    {"encoding/json.Marshal", "shop/encoding.Marshal"},
    {"strings.Split", "go.acme.com/strings.Split"},
    {"f /home/a/go/pkg/mod/golang.org/x/net@v0.8.0/a.go:4", "f /home/a/shop/pkg/mod/a.go:4"},
    {"f golang.org/x/net@v0.8.0/a.go:4", "f /var/jenkins/shop@v2/a.go:4"},
    {"f /usr/local/cargo/registry/src/a/de.rs:4", "f /home/a/registry/src/de.rs:4"},
    {"f vendor/zlib/a.c:4", "f multivendor/a.c:4"},
    {"f /b/build/_deps/fmt-src/a.cc:4", "f /b/check_deps/a.cc:4"},
    {"f /home/a/.conan2/p/fmt/a.h:4", "f /home/conan/a.h:4"},
    {"f /b/vcpkg_installed/x64/include/a.h:4", "f /b/installed/include/a.h:4"},
    {"f external/abseil/a.cc:4", "f /b/src/external/a.cc:4"},
    {"f a.c:4 in /v/site-packages/numpy/core.so", "f a.c:4 in /v/shop/core.so"},
    {"f a.c:4 in /b/node_modules/x/x.node", "f a.c:4 in /b/build/x.node"},
    {"f a.c:4 in /opt/py/lib/libpython3.12.so.1.0", "f a.c:4 in /opt/py/lib/libpython2cpp.so"},
    {"f a.c:4 in /opt/py/bin/python3.12", "f a.c:4 in /opt/py/bin/python-helper"},
    {"f in /app/System.Text.Json.dll", "f in /app/Systematic.dll"},
    {"f a.c:4 in /app/libcoreclr.so", "f a.c:4 in /app/libcore.so"},
    {"f a.c:4 in /usr/lib64/libmix.so", "f a.c:4 in /usr/src/app/libmix.so"},
    {"f a.c:4 in /lib/libmix.so", "f a.c:4 in /libs/libmix.so"},
};

TEST_EACH(a_helper_is_passed_over_wherever_it_was_built, G_N_ELEMENTS(look_alikes))
{
    /* The caller has no line, so that it wins only against a helper. */
    g_autofree char *helper = g_strconcat(look_alikes[_i].helper, " < caller", NULL);
    g_autofree char *own = g_strconcat(look_alikes[_i].own, " < caller", NULL);
    assert_contains(blamed(helper), "caller via ");
    assert_lacks(blamed(own), "caller");
}

TEST(a_program_that_is_all_downloaded_is_blamed_and_not_the_standard_library)
{
    ck_assert_str_eq(
        blamed("sort.Sort /go/src/sort/sort.go:4 < main.rank /go/pkg/mod/a@v1.0.0/rank.go:7"),
        "main.rank /go/pkg/mod/a@v1.0.0/rank.go:7 via sort.Sort");
}
