/* What the two halves of a replay share. Private to this folder. */
#pragma once

#include <jansson.h>

#include "profile/replay.h"

struct Replay {
    Profile *profile;
    GPtrArray *locations, *stacks, *objects, *waits, *samples;
    GArray *depths; /* unsigned, for each stack */
    GArray *tracks; /* of threads; see replay.c */
    int live_count;
    double total; /* of all the weights and counts of all threads */
    unsigned first_part, line_number;
    int64_t start_ns, time_ns;
    bool has_ended;
};

/* The element that `number` stands for, or NULL if it is null. False if it is neither. */
bool replay_look_up(const GPtrArray *table, const json_t *number, const void **value);

/* Takes a record that defines a value. False if it is malformed. An unknown one is skipped. */
bool replay_definition(Replay *replay, const char *tag, json_t *record);
