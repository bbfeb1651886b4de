/*
 * The test runner. These variables steer it:
 *   CK_RUN_SUITE, CK_RUN_CASE   run only one file's tests, or only one test
 *   CK_EXCLUDE_TAGS             leave out the tests of these files, as "top capture"
 *   CK_VERBOSITY=verbose        list every test, with Check's totals, which count skips as passes
 *   CI=true or STRICT_SKIPS=1   fail on any skip that x86-64 as root should not have
 *   FUZZ_ROUNDS                 how many damaged inputs each test of damaged input tries
 *   SLOWNESS                    how many times slower than real hardware an emulator is
 */
#include <stdio.h>
#include <stdlib.h>

#include "support/suites.h"

enum {
    MAX_TEST_S = 400,
    MAX_MESSAGE = 16384,
};

static SRunner *runner;

/* Constructors run file by file, so the tests of a suite arrive together. */
void register_test(const char *file, const TTest *const *test, int count)
{
    static const char *last_file;
    static Suite *suite;
    static const char *suite_name;
    if (!runner)
        runner = srunner_create(NULL);
    if (g_strcmp0(file, last_file) != 0) {
        g_autofree char *name = g_path_get_basename(file);
        *strrchr(name, '.') = '\0';
        suite_name = g_intern_string(name);
        suite = suite_create(suite_name);
        srunner_add_suite(runner, suite);
        last_file = file;
    }
    TCase *test_case = test_case_new((*test)->name);
    tcase_set_timeout(test_case, MAX_TEST_S);
    tcase_set_tags(test_case, suite_name);
    tcase_add_loop_test(test_case, *test, 0, count);
    suite_add_tcase(suite, test_case);
}

int main(int argc G_GNUC_UNUSED, char **argv)
{
    g_autofree char *self = g_canonicalize_filename(argv[0], NULL);
    g_autofree char *build = g_path_get_dirname(self);
    g_autofree char *targets = g_build_filename(build, "targets", NULL);
    g_setenv("STACKSHOT_TARGETS", targets, false);
    g_autofree char *path =
        g_strjoin(":", build, g_getenv("STACKSHOT_TARGETS"), g_getenv("PATH"), NULL);
    g_setenv("PATH", path, true);
    g_unsetenv("NO_COLOR");
    g_unsetenv("DEBUGINFOD_URLS");
    check_set_max_msg_size(MAX_MESSAGE);

    bool is_strict =
        g_strcmp0(g_getenv("CI"), "true") == 0 || g_strcmp0(g_getenv("STRICT_SKIPS"), "1") == 0;
    g_autoptr(GString) report = g_string_new(NULL);
    bool passed = run_and_report(runner, is_strict, report);
    fputs(report->str, stdout);
    srunner_free(runner);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
