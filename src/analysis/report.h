/*
 * A Report is a profile together with the choices that all output formats share: which samples pass
 * the filters, which threads are idle, and which snapshots to print.
 */
#pragma once

#include "analysis/attribution.h"
#include "analysis/coroutines.h"
#include "analysis/filter.h"
#include "analysis/span_set.h"
#include "analysis/summary.h"
#include "analysis/weights.h"

typedef enum {
    BY_DEFAULT,
    BY_FUNCTION,
    BY_LINE,
    BY_THREAD,
    BY_PROCESS,
    BY_MODULE,
} Breakdown;

typedef struct {
    unsigned show;    /* how many snapshots to print */
    bool with_kernel; /* show kernel frames */
    bool with_native; /* show an interpreter's own frames, in every report on the profile so far */
    bool all_threads; /* print and count idle threads too */

    int64_t stall_ns; /* the shortest absence that is a stall; 0 for the default */

    Filter filter;

    GRegex *library; /* --library: more code that is not the user's own; or NULL */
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
    GPtrArray *busy;   /* Thread: `active` as it would be without --all-threads */
    bool all_idle;     /* every thread is idle, and so counts as active */
    GArray *tallies;   /* Tally, of the active threads */

    /* The threads that count as idle though they stirred (see background.h): Sample, by Thread. */
    GHashTable *background;

    GPtrArray *coroutines; /* Coroutines, for each Go program */

    unsigned process_count;
    Attribution *attribution;
    Weights *weights;

    /* The rest is private to report.c. */
    GHashTable *by_tid, *busy_set;
    GHashTable *services; /* a VM's own busy threads, whose waits for work are not counted */
    GHashTable *passes;   /* the filter's answer, by Sample */
    uint8_t *collections; /* Collection, for each snapshot */
} Report;

/* `profile` must outlive the result. */
Report *report_new(const Profile *profile, ReportOptions options);
void report_free(Report *report);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Report, report_free)

/* Whether this sample of the thread passes the filter. */
bool report_includes(const Report *report, const Thread *thread, const Sample *sample);
/* What the thread was doing in a snapshot; NULL if it was not there, or is filtered out. */
const Sample *report_sample_at(const Report *report, const Thread *thread, unsigned snapshot);
/* Those of the thread's weights_spans that pass the filter. The caller frees the set. */
SpanSet *report_thread_spans(const Report *report, const Thread *thread);
/* The same for an array of Thread, but without the idle time of a VM's own threads. */
SpanSet *report_spans(const Report *report, const GPtrArray *threads);

/* The last thread to have had this ID in that part of the profile; NULL if none did. */
const Thread *report_find_thread(const Report *report, unsigned part, pid_t tid);
/*
 * A background thread's usual wait. For any other thread, the first sample in which the garbage
 * collector had not stopped it; NULL if there is none.
 */
const Sample *report_idle_sample(const Report *report, const Thread *thread);
/* Returns a new array of the frames that the views show of a sample: see filtered_frames. */
GPtrArray *report_frames(const Report *report, const Sample *sample);
/* The flags for a summary of those frames. */
SummaryFlags report_summary_flags(const Report *report);
/* Whether the thread is in `busy`. */
bool report_is_busy(const Report *report, const Thread *thread);

typedef struct {
    int64_t median_ns, longest_ns;
} PauseTimes;

/* The median and longest pause of the snapshots that stopped a thread; zeros if none did. */
PauseTimes report_pause_times(const Report *report);

/* The sum of `tallies`, which is 100% in the summary. */
Amount report_amount(const Report *report);

/* The garbage collection that was under way in a snapshot, or COLLECTION_NONE. */
Collection report_collection_at(const Report *report, unsigned snapshot);

/* The goroutines of that process at the last snapshot; NULL if it has none. */
const Coroutines *report_coroutines_of(const Report *report, unsigned part, pid_t pid);

/*
 * Returns a new array of the tallies (Tally) of goroutines that exports count. Those that wait for
 * work are left out when idle threads are.
 */
GArray *report_coroutine_tallies(const Report *report, const Coroutines *coroutines);
