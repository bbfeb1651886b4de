/* What a report means, in a few sentences. */
#pragma once

#include "analysis/evidence.h"
#include "analysis/report.h"

enum {
    MOST_FINDINGS = 5,
};

typedef struct {
    const char *kind;  /* as in the JSON */
    const char *title; /* a word or two that go before the text */
    char *text;
    const Frame *site; /* NULL if it has no one place */
    Share share;       /* of the time of the threads that are not idle */
    GArray *tids;      /* pid_t */
    GArray *behind;    /* pid_t: the threads that are stuck behind a deadlock, and not in it */
    GArray *snapshots; /* unsigned: those that show it, ascending; none if it is only advice */
    double rank;
} Finding;

/* Returns a new array of at most MOST_FINDINGS, the most important first. */
GPtrArray *report_findings(const Report *report);

/* Returns a new array of those of its snapshots (unsigned) that the report prints. */
GArray *finding_shown_snapshots(const Finding *finding, const Report *report);
