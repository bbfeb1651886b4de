#include <stdlib.h>

#include "support/suites.h"

enum {
    LONGEST_TEST_S = 400,
    LONGEST_MESSAGE = 16384,
};

static SRunner *runner;

/* Constructors run file by file, so the tests of a suite arrive together. */
void register_test(const char *file, const TTest *const *test, int count)
{
    static const char *last_file;
    static Suite *suite;
    if (!runner)
        runner = srunner_create(NULL);
    if (g_strcmp0(file, last_file) != 0) {
        g_autofree char *name = g_path_get_basename(file);
        *strrchr(name, '.') = '\0';
        suite = suite_create(g_intern_string(name));
        srunner_add_suite(runner, suite);
        last_file = file;
    }
    TCase *test_case = tcase_create((*test)->name);
    tcase_set_timeout(test_case, LONGEST_TEST_S);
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
    check_set_max_msg_size(LONGEST_MESSAGE);

    srunner_run_all(runner, CK_ENV);
    bool passed = srunner_ntests_run(runner) > 0 && srunner_ntests_failed(runner) == 0;
    srunner_free(runner);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
