/*
 * An alloc event is a breakpoint hit at an alloc function. This turns one into a stack and a size.
 */
#pragma once

#include "probes/alloc_functions.h"
#include "probes/sample_window.h"
#include "unwind/locations.h"

typedef struct {
    Profile *profile;
    Unwinder *unwinder;
    Locations *locations;
    GHashTable *classes; /* Location, by vtable; the reader fills it */
    Task *task;
    const AllocFunctions *functions;
    /* Private: the previous event. */
    struct {
        unsigned function;
        uint64_t sp, caller, bytes;
    } last;
} AllocEventReader;

/*
 * Adds the allocation to `window`, unless the event is only one alloc function calling another.
 * `function` is an index into `functions->list`, and `scale` makes up for the windows in which it
 * has no breakpoint. Returns how the event's stack ended.
 */
StackEnd alloc_event_reader_add(AllocEventReader *reader, unsigned function, double scale,
                                const BreakpointSample *event, SampleWindow *window);
