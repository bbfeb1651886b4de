/*
 * A FindingContext is the state that the `find_` functions share while they examine one report.
 *
 * They run in the order below. Each looks at the spans that are still unexplained and adds its
 * findings. Most then claim those spans, so that no later finding reports the same time again.
 */
#pragma once

#include "findings/findings.h"
#include "findings/wait_graph.h"

typedef struct {
    const Report *report;
    const Profile *profile;
    Attribution *attribution;
    SpanSet *unexplained; /* the spans of the busy threads that no finding has claimed yet */
    Amount whole;         /* the sum of the busy threads' spans, claimed or not */
    uint64_t trials;      /* the number of snapshots that those spans cover */
    SpanSet *set_aside;   /* blocking reads that wait for work, which only find_idleness looks at */
    WaitGraph *graph;
    GPtrArray *findings;
    GHashTable *last_waiting; /* a cache of contention.c: arrays of Thread, by Function */
} FindingContext;

void find_deadlocks(FindingContext *context);
void find_crash(
    FindingContext *context); /* for a core: only this and find_goroutine_locks follow */
void find_allocations(FindingContext *context);  /* for allocations, in place of those below */
void find_largest_type(FindingContext *context); /* likewise for a heap snapshot */
void find_cycles(FindingContext *context);
void find_hangs(FindingContext *context);
void find_goroutine_locks(FindingContext *context);
void find_goroutine_leaks(FindingContext *context);
void find_followed_waits(FindingContext *context);
void find_queues(FindingContext *context);
void find_stalls(FindingContext *context);
void find_blocked_loops(FindingContext *context);
void find_full_pools(FindingContext *context);
void set_aside_waits_for_work(FindingContext *context);
void find_counting(FindingContext *context);
void find_collections(FindingContext *context);
void find_go_collector(FindingContext *context);
void find_vm_services(FindingContext *context);
void find_contention(FindingContext *context);
void find_chains(FindingContext *context);
void find_paging(FindingContext *context);
void find_blocked(FindingContext *context);
void find_busy_polling(FindingContext *context);
void find_starvation(FindingContext *context);
void find_runnable_goroutines(FindingContext *context);
void find_hotspots(FindingContext *context);
void find_idleness(FindingContext *context);
void suggest_next_step(FindingContext *context);
void find_live_crash(FindingContext *context); /* last, for any profile but a core */

/* A finding needs this many snapshots, and its share's 95% interval must start this high. */
enum {
    MIN_SNAPSHOTS = 3,
};
#define MIN_LOWER_BOUND 0.05

enum {
    MAX_TYPE_WIDTH = 60, /* columns for the name of a type */
};

/* The weight of `spans` as a share of `whole`, with its 95% interval. */
Share context_share(const FindingContext *context, const SpanSet *spans);

/* The same as a share of the wall-clock time, for a pause that one thread's spans stand for. */
Share context_wall_share(const FindingContext *context, const SpanSet *spans);

/* Whether `spans` has at least 10% of the time, and enough samples to rule out chance. */
bool context_is_large(const FindingContext *context, const SpanSet *spans);

/* Whether `spans` has one thread in at least half of the snapshots, whatever its share. */
bool context_dominates_a_thread(const FindingContext *context, const SpanSet *spans);

/* Whether the kernel's counts for a process can be set against the times of the samples. */
bool context_has_counts(const FindingContext *context);

/* Adds a finding, ranked by the share of `spans`, and returns it. Takes ownership of `text`. */
Finding *context_add(FindingContext *context, const char *kind, const char *title,
                     const SpanSet *spans, GString *text);

/* The first finding so far of this kind; NULL if there is none. */
Finding *context_find(const FindingContext *context, const char *kind);

/* Removes `spans` from `unexplained`, so that later findings do not report them again. */
void context_claim(FindingContext *context, const SpanSet *spans);

/* KeyFunctions that split by the blamed line or function. Their data is the FindingContext. */
char *key_by_line(const Sample *sample, void *context);
char *key_by_function(const Sample *sample, void *context);

/*
 * The blamed line with the most weight in `spans`. Its `via` is set only if one callee has over
 * half of that weight. Its frame is NULL if `spans` is empty.
 */
Site context_most_common_site(FindingContext *context, const SpanSet *spans);

/* Appends as "4315 worker is in serve, pool.c:9, via poll: asleep in poll on pipe:[70]". */
void append_thread_span(FindingContext *context, GString *text, const ThreadSpan *item);
/* Appends `description`, and frees it. */
void append_and_free(GString *text, char *description);
/* Appends as "82% of the time (70-90%)". */
void append_share(GString *text, Share share);
/* Appends an amount of bytes as "48 MB in 1,200 objects", where `noun` is "object". */
void append_amount(GString *text, Amount amount, bool is_estimate, const char *noun);
/* Appends a sentence on the longest sleep among `spans`, if that has lasted a second or more. */
void append_longest_wait(GString *text, const SpanSet *spans);
