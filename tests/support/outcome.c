#include "support/outcome.h"

#include <stdlib.h>
#include <sys/mman.h>

enum {
    MAX_NOTES = 4096,
    MAX_TEXT_SIZE = 256,
};

static const char *const allowed_skips[] = {ONLY_ON_AARCH64, NULL};

typedef enum {
    NOTE_SKIP,
    NOTE_KNOWN_FAILURE,
    NOTE_BOUND_HELD,
} NoteKind;

typedef struct {
    int test; /* the position in the run, which is also the position among Check's results */
    NoteKind kind;
    char reason[MAX_TEXT_SIZE], measured[MAX_TEXT_SIZE];
} Note;

/* Check forks each test, so the notes reach the runner through shared memory. */
typedef struct {
    int tests_started, note_count;
    Note notes[MAX_NOTES];
} Log;

static Log *shared_log;

typedef struct {
    bool is_strict;
    unsigned passed, failed, skipped, known_failures;
    GTree *skip_counts; /* by reason */
    GString *failure_lines, *known_failure_lines;
} Tally;

static Note *add_note(NoteKind kind, const char *reason)
{
    ck_assert_int_lt(shared_log->note_count, MAX_NOTES);
    Note *note = &shared_log->notes[shared_log->note_count++];
    note->test = shared_log->tests_started - 1;
    note->kind = kind;
    g_strlcpy(note->reason, reason, sizeof note->reason);
    return note;
}

void mark_skipped(const char *reason)
{
    add_note(NOTE_SKIP, reason);
}

void record_known_failure(bool held, const char *reason, const char *format, ...)
{
    Note *note = add_note(held ? NOTE_BOUND_HELD : NOTE_KNOWN_FAILURE, reason);
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(note->measured, sizeof note->measured, format, arguments);
    va_end(arguments);
}

static void count_test_start(void)
{
    shared_log->tests_started++;
}

TCase *test_case_new(const char *name)
{
    TCase *test_case = tcase_create(name);
    tcase_add_checked_fixture(test_case, count_test_start, NULL);
    return test_case;
}

static const Note *find_note(int test, NoteKind kind)
{
    for (int i = 0; i < shared_log->note_count; i++)
        if (shared_log->notes[i].test == test && shared_log->notes[i].kind == kind)
            return &shared_log->notes[i];
    return NULL;
}

static void list_known_failures(GString *lines, int test, const char *name)
{
    for (int i = 0; i < shared_log->note_count; i++) {
        const Note *note = &shared_log->notes[i];
        if (note->test == test && note->kind != NOTE_SKIP)
            g_string_append_printf(lines, "Known failure%s: %s: %s; measured %s\n",
                                   note->kind == NOTE_BOUND_HELD ? ", whose bound held this time"
                                                                 : "",
                                   name, note->reason, note->measured);
    }
}

static void count_result(Tally *tally, TestResult *result, int test, const char *name)
{
    const Note *skip = find_note(test, NOTE_SKIP);
    list_known_failures(tally->known_failure_lines, test, name);
    if (tr_rtype(result) != CK_PASS) {
        tally->failed++;
        g_string_append_printf(tally->failure_lines, "FAILED: %s: %s%s:%d: %s\n", name,
                               tr_rtype(result) == CK_ERROR ? "after " : "", tr_lfile(result),
                               tr_lno(result), tr_msg(result));
    } else if (skip && tally->is_strict && !g_strv_contains(allowed_skips, skip->reason)) {
        tally->failed++;
        g_string_append_printf(tally->failure_lines, "FAILED: %s: may not be skipped here: %s\n",
                               name, skip->reason);
    } else if (skip) {
        tally->skipped++;
        unsigned count = GPOINTER_TO_UINT(g_tree_lookup(tally->skip_counts, skip->reason));
        g_tree_insert(tally->skip_counts, (void *)skip->reason, GUINT_TO_POINTER(count + 1));
    } else if (find_note(test, NOTE_KNOWN_FAILURE)) {
        tally->known_failures++;
    } else {
        tally->passed++;
    }
}

static void count_results(Tally *tally, SRunner *runner)
{
    g_assert_cmpint(srunner_ntests_run(runner), ==, shared_log->tests_started);
    TestResult **results = srunner_results(runner);
    /* Check does not give a result's `_i`, but the results of one test are consecutive. */
    for (int test = 0, index = 0; test < shared_log->tests_started; test++) {
        bool repeats = test > 0 && tr_tcname(results[test]) == tr_tcname(results[test - 1]);
        index = repeats ? index + 1 : 0;
        g_autofree char *name = g_strdup_printf("%s[%d]", tr_tcname(results[test]), index);
        count_result(tally, results[test], test, name);
    }
    free(results);
}

static gboolean append_skip_count(void *reason, void *count, void *report)
{
    g_string_append_printf(report, "Skipped %u: %s\n", GPOINTER_TO_UINT(count), (char *)reason);
    return false;
}

static void append_report(GString *report, const Tally *tally)
{
    g_string_append(report, tally->failure_lines->str);
    g_tree_foreach(tally->skip_counts, append_skip_count, report);
    g_string_append(report, tally->known_failure_lines->str);
    if (tally->known_failures > 0)
        g_string_append_printf(report, "Tests with a known failure, not counted below: %u\n",
                               tally->known_failures);
    g_string_append_printf(report, "%u passed, %u failed, %u skipped\n", tally->passed,
                           tally->failed, tally->skipped);
}

bool run_and_report(SRunner *runner, bool is_strict, GString *report)
{
    Log *outer_log = shared_log; /* the tests of this file run a runner inside a test */
    shared_log = mmap(NULL, sizeof(Log), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    g_assert_true(shared_log != MAP_FAILED);
    /* Check's own totals would count skips as passes. */
    srunner_run_all(runner, g_getenv("CK_VERBOSITY") ? CK_ENV : CK_SILENT);

    g_autoptr(GTree) skip_counts = g_tree_new((GCompareFunc)g_strcmp0);
    g_autoptr(GString) failure_lines = g_string_new(NULL);
    g_autoptr(GString) known_failure_lines = g_string_new(NULL);
    Tally tally = {.is_strict = is_strict,
                   .skip_counts = skip_counts,
                   .failure_lines = failure_lines,
                   .known_failure_lines = known_failure_lines};
    count_results(&tally, runner);
    append_report(report, &tally);
    munmap(shared_log, sizeof(Log));
    shared_log = outer_log;
    return srunner_ntests_run(runner) > 0 && tally.failed == 0;
}
