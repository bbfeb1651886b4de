/*
 * When to watch one thread's allocations. It watches all the time while that is cheap. Otherwise
 * the thread's processor time is cut into slots, and each gets one watch at a random place in it.
 */
#pragma once

#include <errno.h>

#include "sampler/doors.h"
#include "sampler/locations.h"
#include "sampler/watches.h"

/* What all the lookouts share. */
typedef struct {
    Profile *profile;
    Stacks *stacks;
    Locations *locations;
    GRand *random;
    GPtrArray *watches;  /* Watch */
    GHashTable *classes; /* Location, by vtable */
    int64_t start;
    double cost_share;    /* of each thread's time, that hits may take */
    int64_t hit_ns;       /* by the latest measure */
    int64_t spare_ns;     /* credit for new threads, so that a stream of them costs no more */
    int64_t spare_bytes;  /* of memory that may be locked */
    unsigned small_count; /* of the lookouts, those that have not asked for more of it */
    int lapse;            /* the errno of a watch that could not begin, or 0 */
} Vigil;

#define LOOKOUT_CREDIT_NS (20 * NS_PER_MS)

/* Whether the errno of a failed watch says only that its thread is exiting. */
static inline bool is_exit_error(int code)
{
    return code == ESRCH || code == ENODEV;
}

typedef struct Lookout Lookout;

/* NULL, with errno set, on failure. The first three must outlive the result. */
Lookout *lookout_new(Vigil *vigil, Task *task, const Doors *doors, bool expects_much);
/* Adds what it has not yet to the vigil. */
void lookout_free(Lookout *lookout);

/* Reads the hits, and begins or ends a watch if that is due. Call it about every millisecond. */
void lookout_tick(Lookout *lookout);

/* Tells it that its Task has been freed. Then it can only be freed itself. */
void lookout_forget_task(Lookout *lookout);
