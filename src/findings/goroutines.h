/* What the findings about goroutines share, and what goroutines add to the other findings. */
#pragma once

#include "analysis/coroutine_groups.h"
#include "findings/context.h"

typedef struct {
    const char *kind, *title;
    const GPtrArray *spans; /* const CoroutineSpan: the waits that it is about */
    const Frame *site;
    double rank; /* to add to its share */
} GoroutineFinding;

/*
 * Adds a finding about goroutines, and takes ownership of `text`. Its share is
 * the time in those waits, out of that time and the threads' time on a CPU.
 */
Finding *goroutines_add_finding(FindingContext *context, const Coroutines *coroutines,
                                GoroutineFinding about, GString *text);

/* That share. */
double goroutines_share(const FindingContext *context, const Coroutines *coroutines,
                        const GPtrArray *spans);
/* How many goroutines were in those waits, on average. */
double goroutines_average(const Coroutines *coroutines, const GPtrArray *spans);

/* The line of the program's own code at which the goroutine is. */
Site goroutine_site(const Report *report, const Sample *sample);

/* Appends as "goroutine 18, in transfer, bank.go:13, is waiting for mutex 0xc000012345". */
void append_goroutine_group(GString *text, const Report *report, const CoroutineGroup *group);

/* Appends a sentence for each of the process's most telling groups of goroutines, up to `limit`. */
void append_goroutines(GString *text, const WaitProcess *process, unsigned limit);

/* Whether the node is a thread of Go's runtime that has nothing to do. Its goroutines say more. */
bool node_is_spare_go_thread(const WaitNode *node);

/* What a process's goroutines say of whether it is idle. */
typedef enum {
    GOROUTINES_UNCLEAR, /* they wait, perhaps for work */
    GOROUTINES_IN_POOL, /* a pool waits on its channel, and no other waits for anything but time */
    GOROUTINES_HELD_UP, /* some have long waited for a lock, or to send */
} GoroutineRest;

GoroutineRest goroutines_rest(const WaitProcess *process);
