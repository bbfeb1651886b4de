/* A profile and the choices about it that all the formats of one run share. */
#pragma once

#include "analysis/tally.h"

typedef struct {
    unsigned show;    /* how many snapshots to print */
    bool all_threads; /* print and count idle threads too */
    uint32_t seed;    /* for drawing the snapshots to print */
} ReportOptions;

typedef struct {
    const Profile *profile;
    ReportOptions options;
    GArray *shown;     /* unsigned: the snapshots to print, ascending */
    GPtrArray *active; /* Thread: those that are printed and summed up, by process and ID */
    GPtrArray *idle;   /* Thread: the rest */
    bool all_idle;     /* every thread is idle, and so counts as active */
    GArray *tallies;   /* Tally, of the active threads */
    unsigned process_count;
} Report;

/* `profile` must outlive the result. */
Report *report_new(const Profile *profile, ReportOptions options);
void report_free(Report *report);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Report, report_free)

typedef struct {
    int64_t median_ns, longest_ns;
} PauseTimes;

/* Over the snapshots that stopped a thread; zeros if none did. */
PauseTimes report_pause_times(const Report *report);
