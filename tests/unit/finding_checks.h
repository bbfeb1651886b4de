/* Assertions on the findings of a hand-written profile. A failure prints all the findings. */
#pragma once

#include "support/profile_builder.h"
#include "support/suites.h"

/* Only the members that are set are compared. */
typedef struct {
    const char *kind;
    const char *tids, *behind; /* as "101 102" */
    const char *site;          /* as "spin work.c:12", or "none" */
    const char *snapshots;     /* as "0-4 9" */
    double share;
    const char *text;    /* all of it */
    const char *says[4]; /* parts of it */
    const char *omits;
} ExpectedFinding;

/* Asserts the titles of all the findings in their order, as "Contention, Hot spot". */
#define assert_findings(builder, titles) assert_no_mismatch(titles_mismatch(builder, titles))

/* assert_finding(builder, index, kind, ...): the rest are members of ExpectedFinding. */
#define assert_finding(builder, index, ...)                                                        \
    assert_no_mismatch(finding_mismatch(builder, index, (ExpectedFinding){.kind = __VA_ARGS__}))

/* Asserts that no finding has this title, for a near miss whose other findings do not matter. */
#define assert_no_finding(builder, title) assert_no_mismatch(absence_mismatch(builder, title))

/* The rest serves the macros above, which make a failure name the test's own line. */
#define assert_no_mismatch(call)                                                                   \
    do {                                                                                           \
        const char *mismatch = call;                                                               \
        ck_assert_msg(!mismatch[0], "%s", mismatch);                                               \
    } while (0)

/* Each returns what is wrong, or "" if nothing is. */
const char *titles_mismatch(ProfileBuilder *builder, const char *titles);
const char *finding_mismatch(ProfileBuilder *builder, unsigned index, ExpectedFinding expected);
const char *absence_mismatch(ProfileBuilder *builder, const char *title);
