/*
 * A ProcessGroup is one process, or several like workers: processes that have the same command
 * line and were there at the same time. A worker that behaves unlike the rest is a group of its
 * own.
 */
#pragma once

#include "analysis/report.h"

typedef struct {
    GArray *pids; /* pid_t */
    const char *program;
    const CommandLine *command; /* the one that it had for longest; NULL if unknown */
    int64_t seen;               /* the weight of the snapshots from its first to its last */
    Amount all;                 /* of all its threads, idle or not */
    SpanSet *counted;           /* of those that the summary counts */
    char *oddity;               /* a sentence on how it differs from like workers; or NULL */
} ProcessGroup;

/* Returns a new array of the groups (ProcessGroup), those with the most time on a CPU first. */
GPtrArray *report_process_groups(const Report *report);

/* As "4312 cc1 [src/a.c]" or "4 × nginx [worker process]". The caller frees it. */
char *describe_process_group(const ProcessGroup *group);
