/* What a parked goroutine waits for. The runtime links it to that by a struct, a sudog. */
#pragma once

#include "runtimes/go/goroutines.h"

#define GO_SEMAPHORE_FUNCTION "runtime.semacquire1"

enum {
    GO_MAX_SEMAPHORE_DEPTH = 2,
};

typedef struct {
    size_t sudog_offset;       /* where in semacquire1's frame its sudog was last found */
    GHashTable *channel_kinds; /* WaitKind, by the GoPlace that receives */
} GoWaitCache;

/* A parked goroutine, just after its stack was unwound. */
typedef struct {
    Goroutine *goroutine;
    uint64_t address; /* of `g` */
    const G *g;
    Bytes caller_frame; /* that of GO_SEMAPHORE_FUNCTION, if it is on the stack */
} Parked;

/* Sets the goroutine's `wait`, and the likely address of its `sudog`. True if it has an object. */
bool go_wait_identify(const Go *go, const GoWaitCache *cache, Parked parked, uint64_t *sudog);

/* Sets its `object`, and may refine its `wait`, from what was at that address. */
void go_wait_find_object(const Go *go, GoWaitCache *cache, Parked parked, Bytes sudog);
