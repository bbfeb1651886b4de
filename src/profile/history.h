/* What a profile keeps over time besides its snapshots. All times are on the snapshots' clock. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct Sample Sample;

/* The scheduler's counts for a thread, since some earlier moment. */
typedef struct {
    int64_t time_ns;
    int64_t on_cpu_ns, queued_ns;
} ThreadCounts;

/* A sample that a timer of the thread's own CPU time took, between two snapshots. */
typedef struct {
    int64_t time_ns;
    int64_t weight; /* the CPU time that it stands for */
    const Sample *sample;
} CpuSample;

/* One sleep of a thread. */
typedef struct {
    int64_t since_ns; /* when the thread last ran; negative if that was before sampling */
    int64_t until_ns; /* the last snapshot that found it in this sleep */
} Sleep;

/* The kernel's counts for a process. All but the time and the memory are running totals. */
typedef struct {
    int64_t time_ns;
    int64_t on_cpu_ns, queued_ns, user_ns, system_ns;
    int64_t major_faults, minor_faults;
    int64_t rss_bytes;
    int64_t periods, throttled_periods; /* of its cgroup's quota */
    int64_t offered_ns, idle_ns; /* the time of the CPUs that it may use, and the idle part of it */
} Vitals;

/* Vitals has only int64_t members, and a recording lists them in order. */
enum {
    VITALS_COUNT = sizeof(Vitals) / sizeof(int64_t),
};

/* As last read, for the thread of the process that was queued most. */
typedef struct {
    double quota_cpus; /* 0 if there is no quota */
    unsigned allowed_cpus, all_cpus;
    int nice;
} CpuLimits;

/* How many of a process's sampled major faults were in one mapped file. */
typedef struct {
    const char *path; /* "" for memory that is in no file */
    int64_t count;
} FaultCount;

typedef struct {
    pid_t pid; /* 0 for the sum of a process and its descendants, those never seen included */
    unsigned part;
    const char *program, *command; /* NULL if unknown */
    CpuLimits limits;
    GArray *vitals; /* Vitals, in time order */
    GArray *faults; /* FaultCount */
    bool has_ended; /* as in a Thread */
} ProcessHistory;

ProcessHistory *process_history_new(pid_t pid);
void process_history_free(ProcessHistory *history);
/* The last Vitals, and the same less the first; zeros if there are none. */
Vitals process_history_last(const ProcessHistory *history);
Vitals process_history_change(const ProcessHistory *history);
int64_t process_history_peak_rss(const ProcessHistory *history);
/* `path` must be interned. A process keeps counts for at most 64 paths. */
void process_history_add_faults(ProcessHistory *history, const char *path, int64_t count);

/* Adds the CPU times, the faults and the memory of `more` to `sum`. */
void vitals_add_usage(Vitals *sum, const Vitals *more);

/*
 * Adds `now` to an array of ThreadCounts. It may replace the last element, so that they stay about
 * half a second apart, or further while nothing changes. The other elements are final.
 */
void history_add_counts(GArray *counts, ThreadCounts now);
/* The same for an array of Vitals. */
void history_add_vitals(GArray *vitals, Vitals now);

/* Drops the elements outside [from_ns, to_ns] from an array whose elements begin with a time. */
void history_keep_window(GArray *history, int64_t from_ns, int64_t to_ns);
/* The same for ThreadCounts or Vitals, with new points at the edges. */
void history_cut_counts(GArray *points, int64_t from_ns, int64_t to_ns);
