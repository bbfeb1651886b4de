/* The test harness itself: how outcomes are counted, and that a missing JSON member fails. */
#include <signal.h>

#include "support/document.h"
#include "support/suites.h"

static const struct {
    const char *report; /* a glob */
    bool is_strict, succeeds;
} outcomes[] = {
    {"1 passed, 0 failed, 0 skipped\n", true, true},
    {"Skipped 1: no moon\n0 passed, 0 failed, 1 skipped\n", false, true},
    {"FAILED: *may not be skipped here: no moon\n0 passed, 1 failed, 0 skipped\n", true, false},
    {"Skipped 1: only on AArch64\n0 passed, 0 failed, 1 skipped\n", true, true},
    {"Known failure: *: too slow; measured 7 s\n*: 1\n0 passed, 0 failed, 0 skipped\n", true, true},
    {"*bound held this time: *measured 7 s\n1 passed, 0 failed, 0 skipped\n", true, true},
    {"FAILED: *another bound\n*measured 7 s\n0 passed, 1 failed, 0 skipped\n", true, false},
    {"FAILED: *signal 9*measured 7 s\n0 passed, 1 failed, 0 skipped\n", true, false},
};

/* Has the outcome of row `_i` above. */
START_TEST(have_outcome)
{
    SKIP_UNLESS(_i != 1 && _i != 2, "no moon");
    SKIP_UNLESS(_i != 3, ONLY_ON_AARCH64);
    if (_i >= 4)
        KNOWN_FAILURE_UNLESS(_i == 5, "too slow", "%d s", 7);
    ck_assert_msg(_i != 6, "another bound");
    if (_i == 7)
        raise(SIGKILL);
}

/* Runs one case of `test` in a runner of its own, and returns whether that run succeeded. */
static bool run_nested(const TTest *test, int index, bool is_strict, GString *report)
{
    g_auto(GStrv) variables = g_listenv();
    for (char **name = variables; *name; name++)
        if (g_str_has_prefix(*name, "CK_"))
            g_unsetenv(*name);
    TCase *test_case = test_case_new("nested");
    tcase_add_loop_test(test_case, test, index, index + 1);
    Suite *suite = suite_create("nested");
    suite_add_tcase(suite, test_case);
    SRunner *runner = srunner_create(suite);
    bool succeeded = run_and_report(runner, is_strict, report);
    srunner_free(runner);
    return succeeded;
}

TEST_EACH(each_outcome_is_counted_and_reported, G_N_ELEMENTS(outcomes))
{
    g_autoptr(GString) report = g_string_new(NULL);
    bool succeeded = run_nested(have_outcome, _i, outcomes[_i].is_strict, report);
    ck_assert_msg(g_pattern_match_simple(outcomes[_i].report, report->str), "%s", report->str);
    ck_assert_int_eq(succeeded, outcomes[_i].succeeds);
}

static const char *const json_failures[] = {
    "no member absent", "no member list.first", "null is not a number", "null is not a string",
    "null is not true", "null is not an array", "no row for absent",    "no member total",
};

/* Makes the mistake of row `_i` above. */
START_TEST(misread_json)
{
    g_autoptr(Json) document = json_parse(
        "{\"null\": null, \"list\": [1], \"summary\": {\"functions\": [{\"function\": \"f\"}]}}");
    if (_i < 2)
        json_at(document, _i ? "list.first" : "absent");
    else if (_i == 2)
        number_at(document, "null");
    else if (_i == 3)
        text_at(document, "null");
    else if (_i == 4)
        flag_at(document, "null");
    else if (_i == 5)
        FOR_EACH (item, document, "null")
            continue;
    else
        cost_of(document, _i == 6 ? "absent" : "f", "total");
}

TEST_EACH(a_missing_json_member_fails_the_test, G_N_ELEMENTS(json_failures))
{
    g_autoptr(GString) report = g_string_new(NULL);
    ck_assert(!run_nested(misread_json, _i, false, report));
    assert_contains(report->str, json_failures[_i]);
}
