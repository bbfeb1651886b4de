/*
 * Detection of the harm that a ptrace stop has done to a system call. stackshot cannot undo it, so
 * it tells the user, and leaves the thread alone from then on.
 */
#pragma once

#include "capture/task_capture.h"
#include "profile/profile.h"

/* What the user must be told about how the captures went. */
typedef struct {
    unsigned short_counts, failed_calls;
    unsigned interrupts;       /* of running threads, for want of perf events */
    unsigned hidden_in_kernel; /* samples that came late or never, without PERF_ACCESS_FULL */
    bool has_met_running;      /* some thread was running, so perf events were wanted */
    int event_error;           /* why a thread could have no perf event, although others can */
} CaptureStats;

/* For a thread that was stopped and has been released: counts any harm, and guards against more. */
void harm_check(Task *task, CaptureStats *stats);

/* Adds a note for each kind of harm that has been counted. */
void harm_note_counts(Profile *profile, const CaptureStats *stats);
/* Adds the note on what is at risk without perf events, and how to get them. */
void harm_note_risk(Profile *profile);
