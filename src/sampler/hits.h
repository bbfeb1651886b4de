/* From a hit at one of the allocator's doors to a stack and its bytes. */
#pragma once

#include "sampler/doors.h"
#include "sampler/locations.h"
#include "sampler/watches.h"

typedef struct {
    Profile *profile;
    Stacks *stacks;
    Locations *locations;
    GHashTable *classes; /* Location, by vtable; it fills this */
    Task *task;
    const Doors *doors;
    /* Private: the call before. */
    struct {
        unsigned door;
        uint64_t sp, caller, bytes;
    } last;
} HitReader;

/*
 * Adds the allocation to `watch`, unless it is only one door passing a call on to another.
 * Returns how its stack ended.
 */
StackEnd hit_reader_add(HitReader *reader, unsigned door, const Hit *hit, Watch *watch);
