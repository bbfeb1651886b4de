/* A Demand is the source of snapshot requests: one for each SIGUSR1 and each line of input. */
#pragma once

#include <glib.h>
#include <poll.h>
#include <stdbool.h>

enum {
    DEMAND_SOURCES = 2,
};

typedef struct {
    struct pollfd sources[DEMAND_SOURCES]; /* for the caller to poll */
    unsigned pending;
} Demand;

/* Blocks SIGUSR1, so call it before any thread is started. `input` is a descriptor, or -1. */
Demand demand_new(int input);
void demand_clear(Demand *demand);

/* Takes one request without waiting; false if there is none. At EOF the input leaves `sources`. */
bool demand_take(Demand *demand);
