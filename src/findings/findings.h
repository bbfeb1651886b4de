/* A Finding is one conclusion about a report, such as a deadlock or a hot spot, in sentences. */
#pragma once

#include "analysis/report.h"
#include "analysis/span_set.h"

enum {
    MAX_FINDINGS = 5,
};

typedef struct {
    const char *kind;  /* as in the JSON */
    const char *title; /* a word or two that go before the text */
    char *text;
    const Frame *site;  /* NULL if the finding has no single place */
    Share share;        /* of the time of the threads that are not idle */
    GArray *tids;       /* pid_t */
    GArray *behind;     /* pid_t: the threads that are stuck behind `tids`, as a consequence */
    GArray *coroutines; /* uint64_t: the IDs of some of its goroutines; NULL if it has none */
    GArray *snapshots;  /* unsigned: the snapshots that show it, ascending; empty for advice */
    int64_t start_ns, duration_ns; /* of a stall, or of the longest of several; otherwise 0 */
    double rank;                   /* the higher, the more important */
} Finding;

/* Returns a new array of at most MAX_FINDINGS findings, the most important first. */
GPtrArray *report_findings(const Report *report);

/* Returns a new array of the finding's snapshots (unsigned) that the report also prints. */
GArray *finding_shown_snapshots(const Finding *finding, const Report *report);

/* Whether it is a deadlock or a hang. */
bool finding_is_alarm(const Finding *finding);
