/*
 * The outcomes that Check lacks, skips and known failures, and the report that ends a run.
 * Neither counts as a pass, and a test that fails or crashes afterwards counts as failed.
 */
#pragma once

#include <check.h>
#include <glib.h>
#include <stdbool.h>

/*
 * Ends the test as skipped unless `condition` holds. The condition must probe the machine (see
 * machine.h), and never depend on stackshot's code or output.
 */
#define SKIP_UNLESS(condition, reason)                                                             \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            mark_skipped(reason);                                                                  \
            return;                                                                                \
        }                                                                                          \
    } while (0)

/* The only reason for a skip that a strict run allows. */
#define ONLY_ON_AARCH64 "only on AArch64"

/* Counts the test as skipped but lets it go on, for a test that can check only part of its job. */
void mark_skipped(const char *reason);

/*
 * Checks a real bound that stackshot cannot meet yet. The arguments after `reason` give the
 * measured value, as for printf. The test goes on either way, and the report prints the value.
 * Once the fault is fixed, replace this with an assertion.
 */
#define KNOWN_FAILURE_UNLESS(condition, reason, ...)                                               \
    record_known_failure(condition, reason, __VA_ARGS__)
void record_known_failure(bool held, const char *reason, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* Returns a test case whose tests may use the above. run_and_report() accepts no other kind. */
TCase *test_case_new(const char *name);

/*
 * Runs the tests and appends the report, whose last line is "N passed, N failed, N skipped".
 * If `is_strict`, a skip that x86-64 as root should not have counts as a failure.
 * Returns whether some test ran and none failed.
 */
bool run_and_report(SRunner *runner, bool is_strict, GString *report);
