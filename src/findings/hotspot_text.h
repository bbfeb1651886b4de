/* The sentences of the finding "Hot spot", for the places that hotspots.c has chosen. */
#pragma once

#include "findings/context.h"

/* A line or a function, and the samples on a CPU that have it on their stacks. */
typedef struct {
    const Frame *frame;
    bool is_line;
    bool is_mostly_callees; /* under half of its time is blamed on the place itself */
    SpanSet *spans;
    GPtrArray *parts; /* Hotspot: smaller ones inside it, which get no finding of their own */
} Hotspot;

/*
 * Returns a new array of the sites (Site) of a sample that can be a hot spot: its user_sites, less
 * an interpreter's code for making calls, and all that is outside the interpreter's innermost loop.
 */
GArray *hotspot_sites(const FindingContext *context, const Sample *sample);

/* The outermost site of the sample that is in `hotspot`; its frame is NULL if there is none. */
Site hotspot_site_in(const FindingContext *context, const Hotspot *hotspot, const Sample *sample);

/* Adds the finding. */
void report_hotspot(FindingContext *context, const Hotspot *hotspot);
