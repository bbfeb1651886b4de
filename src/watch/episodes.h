/*
 * Episodes are the stalls, hangs and deadlocks that `watch` knows of. Each is written to the
 * journal once, and one that was still going on then gets a second entry when it ends.
 */
#pragma once

#include "findings/findings.h"
#include "watch/journal.h"
#include "watch/monitor.h"

typedef struct Episodes Episodes;

/* `journal` and `monitor` must outlive the result. */
Episodes *episodes_new(const Journal *journal, Monitor *monitor, int64_t stall_ns);
void episodes_free(Episodes *episodes);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Episodes, episodes_free)

/* Takes in what monitor_update found. */
void episodes_update(Episodes *episodes, const GArray *absences);

/* What the absences that are not written yet call for. */
typedef struct {
    GArray *pids;        /* pid_t: of those that last, and that no look has tried to explain */
    bool has_event_loop; /* one of those is of an event loop */
    bool has_stall;      /* one that no look has explained is long enough to be reported */
    int64_t stall_at_ns; /* when the first of those ended, or began if it may be a hang; or 0 */
    bool wants_check;    /* one has lasted so long that it may be a hang */
} Needs;

/* The caller frees `pids`. */
Needs episodes_needs(const Episodes *episodes);

/*
 * Explains the absences that a look overlaps, which began at `start_ns`. `report` is NULL if the
 * look failed. Returns whether any is a stall.
 */
bool episodes_explain(Episodes *episodes, const Report *report, int64_t start_ns);
/* Gives the stalls that were just explained a recording. */
void episodes_set_recording(Episodes *episodes, const char *path);

/* Whether the findings have a hang or a deadlock that has not been written. */
bool episodes_has_new_alarm(const Episodes *episodes, const Report *report,
                            const GPtrArray *findings);
/* Writes those, and ends the ones that are gone. `report` is NULL if no process is left. */
void episodes_take_check(Episodes *episodes, const Report *report, const GPtrArray *findings,
                         const char *recording);
/* Whether a thread of a hang or deadlock has run since that time, so that it may be over. */
bool episodes_may_have_ended(const Episodes *episodes, int64_t since_ns);

/* Writes the stalls that are ready. Unless `is_looking`, that is all those that have ended. */
void episodes_flush(Episodes *episodes, bool is_looking);
/* Whether a write to the journal has failed. */
bool episodes_has_failed(const Episodes *episodes);
