/* Snapshots on demand: one for each SIGUSR1, and one for each line of input. */
#pragma once

#include <glib.h>
#include <poll.h>
#include <stdbool.h>

enum {
    DEMAND_SOURCES = 2,
};

typedef struct {
    struct pollfd sources[DEMAND_SOURCES]; /* to wait on */
    unsigned pending;
} Demand;

/* Blocks SIGUSR1, so call it before any thread is started. `input` may be -1. */
Demand demand_new(int input);
void demand_clear(Demand *demand);

/* Takes one request, if one has come. Input that has ended is dropped from the sources. */
bool demand_take(Demand *demand);
