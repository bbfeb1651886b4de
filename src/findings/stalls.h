/* Says what a stall was spent in. `stackshot watch`, which times stalls itself, shares this. */
#pragma once

#include "analysis/stalls.h"

/* A stall of an event loop is what its users felt, so it comes before any share of the time. */
#define EVENT_LOOP_RANK 3.2

typedef struct {
    /* "work", "lock", "io", "sleep", "wait", "collection", "safepoint", "cpu", "paging" or
     * "stopped". */
    const char *cause;
    char *text;        /* as "It was working, in keysCommand, db.c:9, called from call < main." */
    const Frame *site; /* NULL if no stack was read */
    const Sample *sample; /* a typical one */
    bool may_be_idle;     /* it was in a wait of the kind that a runtime parks its threads in */
} StallCause;

/* Only the stall's thread and snapshots are used, and there must be at least one. Free `text`. */
StallCause stall_cause(const Report *report, const Stall *stall);

/* Returns a new string such as "14:03:07.2", or "2.31 s" if the time of day is not known. */
char *stall_time_text(const Profile *profile, int64_t time_ns);
