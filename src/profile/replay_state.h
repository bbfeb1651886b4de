/* The state of a Replay, which the readers of records share. Private to this folder. */
#pragma once

#include <jansson.h>

#include "profile/replay.h"

/* Sums over all threads and snapshots must not overflow. */
#define MAX_TOTAL (INT64_MAX / 4)
/* The limit on one number of a history or of the evidence: ten years, in nanoseconds. */
#define MAX_AMOUNT INT64_C(315360000000000000)

/* A thread's open span. It is added only when it ends, so an unchanged thread costs nothing. */
typedef struct {
    pid_t pid, tid;
    unsigned part;
    Thread *thread; /* NULL until the thread is in a snapshot */
    const Sample *sample;
    GArray *shifts; /* a live thread's, from a reset until it is in a snapshot again */
    unsigned first_snapshot;
    unsigned changed_at_line; /* a snapshot may list a thread only once */
} Track;

struct Replay {
    Profile *profile;
    /* The values defined so far, by the numbers that later records use for them. */
    GPtrArray *locations, *stacks, *objects, *waits, *commands, *samples;
    GArray *depths;             /* unsigned, for each stack */
    GArray *tracks;             /* Track, for each thread */
    GHashTable *coroutine_logs; /* CoroutineLog, by its number */
    int live_count;             /* the threads in the current snapshot */
    double total;           /* all weights and counts of all threads, to check against overflow */
    unsigned first_process; /* the index in the profile of this recording's process 0 */
    unsigned first_part, line_number;
    int64_t start_ns, time_ns;
    int64_t skew_ns; /* of the next snapshot */
    bool has_ended;
    char *unknown; /* the name, of a later release, that made a record unreadable; or NULL */
};

/* Sets `value` to table[number], or to NULL for JSON's null. False for any other `number`. */
bool replay_look_up(const GPtrArray *table, const json_t *number, const void **value);

/* Returns the value of a name that cannot be done without, or -1. `what` says what it names. */
int replay_value_named(Replay *replay, const EnumNames *names, const char *what, const char *name);

/* Reads a record that defines a value. False if it is malformed; an unknown tag is skipped. */
bool replay_definition(Replay *replay, const char *tag, json_t *record);

/* The same for the records of history.h and shifts.h. */
bool replay_history(Replay *replay, const char *tag, json_t *record);

/* Reads a "coroutines" record. False if it is malformed. */
bool replay_coroutines(Replay *replay, json_t *record);
