/*
 * Tells from a thread's counters, with no stack, whether it keeps returning to its usual wait.
 *
 * A busy thread may never be seen in that wait, so it also counts as progress that the thread has
 * slept, or has made the kinds of read and write call that it makes when all is well.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* In rising order of how well a place suits being the usual wait. */
typedef enum {
    PLACE_BLOCKED, /* on a lock or on I/O, or stopped */
    PLACE_SLEEP,
    PLACE_WAIT,
    PLACE_EVENT_LOOP,
} PlaceKind;

/* What was read of a thread at one moment. */
typedef struct {
    int64_t time_ns;
    bool has_run;   /* since the last reading */
    bool is_asleep; /* if not, it is running or queued, and the next three do not count */
    uint64_t place; /* equal for sleeps in the same call */
    PlaceKind kind;
    bool is_idle_place;         /* a stack has shown that threads only wait for work there */
    bool has_read, has_written; /* it has made such a system call since the last reading */
    unsigned sleeps;            /* likewise, the times that it gave up its CPU */
} Reading;

enum {
    MAX_PLACES = 6,
};

typedef struct {
    uint64_t place;
    PlaceKind kind;
    unsigned visits;
} Place;

/* All zeros to begin with. */
typedef struct {
    int64_t away_since_ns;  /* when it was last known to make progress; 0 if it is at rest now */
    int64_t returned_at_ns; /* when the last absence ended */
    unsigned stalls;        /* the caller counts those that it reports */
    Reading last;

    /* The rest is private. */
    Place places[MAX_PLACES];
    bool usually_reads, usually_writes;
} Progress;

/*
 * The place of a sleep with these registers. Like threads have their stacks at the same offset in a
 * page, so they get the same place.
 */
uint64_t progress_place_at(uint64_t pc, uint64_t sp);

/* Adds a reading. Returns the length of the absence that it ends; 0 if it ends none. */
int64_t progress_update(Progress *progress, const Reading *reading);

/* The thread's usual wait; NULL until it has been seen in one. */
const Place *progress_usual_wait(const Progress *progress);

/* Whether the thread has shown that it normally returns within moments, unlike a batch job. */
bool progress_can_stall(const Progress *progress);
