/* A profile and the choices about it that all the formats of one run share. */
#pragma once

#include "analysis/attribution.h"
#include "analysis/evidence.h"
#include "analysis/filter.h"

typedef enum {
    BY_DEFAULT,
    BY_FUNCTION,
    BY_LINE,
    BY_THREAD,
    BY_MODULE,
} Breakdown;

typedef struct {
    unsigned show;    /* how many snapshots to print */
    bool all_threads; /* print and count idle threads too */

    Filter filter;

    GRegex *library; /* what else is not the user's own code; or NULL */
    /* Views that take the place of the call summary. */
    Breakdown by;
    bool tree;
    const char *callers_of;
} ReportOptions;

typedef struct {
    const Profile *profile;
    ReportOptions options;
    GArray *shown;     /* unsigned: the snapshots to print, ascending */
    GPtrArray *active; /* Thread: those that are printed and summed up, by process and ID */
    GPtrArray *idle;   /* Thread: the rest */
    GPtrArray *busy;   /* Thread: those that would be active without --all-threads */
    bool all_idle;     /* every thread is idle, and so counts as active */
    GArray *tallies;   /* Tally, of the active threads */

    unsigned process_count;
    Attribution *attribution;

    /* The rest is private to report.c. */
    GHashTable *by_tid, *busy_set;
    GHashTable *passes;   /* the filter's answer, by Sample */
    uint8_t *collections; /* Collection, for each snapshot */
} Report;

/* `profile` must outlive the result. */
Report *report_new(const Profile *profile, ReportOptions options);
void report_free(Report *report);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Report, report_free)

/* Whether the filter lets it through. */
bool report_includes(const Report *report, const Thread *thread, const Sample *sample);
/* What the thread was doing in a snapshot; NULL if it was not there, or is filtered out. */
const Sample *report_sample_at(const Report *report, const Thread *thread, unsigned snapshot);
/* All that the thread did which is not filtered out. The caller frees it. */
Evidence *report_thread_evidence(const Report *report, const Thread *thread);
/* The same for an array of Thread. */
Evidence *report_evidence(const Report *report, const GPtrArray *threads);

/* The last thread to have had this ID in that part of the profile; NULL if none did. */
const Thread *report_find_thread(const Report *report, unsigned part, pid_t tid);
/* The thread's first sample that is not a stop for a collection; NULL if it has none. */
const Sample *report_resting_sample(const Report *report, const Thread *thread);
/* Whether the thread is in `busy`. */
bool report_is_busy(const Report *report, const Thread *thread);

typedef struct {
    int64_t median_ns, longest_ns;
} PauseTimes;

/* Over the snapshots that stopped a thread; zeros if none did. */
PauseTimes report_pause_times(const Report *report);

/* All that the summary counts. */
Amount report_amount(const Report *report);

/* The collection that was under way in a snapshot. */
Collection report_collection_at(const Report *report, unsigned snapshot);
