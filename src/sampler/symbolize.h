/* Symbolization: giving a location its frames, with their names, lines and source text. */
#pragma once

#include "symbols/debuginfod.h"
#include "symbols/source_text.h"
#include "unwind/locations.h"

/* Gives `location` at least one frame. It may load debug information, and add notes. */
void symbolize_location(Profile *profile, SourceCache *sources, const RawFrame *raw,
                        Location *location);

/*
 * Symbolizes each location that has no frames yet, and adds a note for each module whose names
 * could not all be found. `fetch` may be NULL, and then debuginfod is not asked.
 */
void symbolize_new_locations(Profile *profile, Locations *locations, const ModuleSet *opened,
                             const SymbolOptions *options, const FetchOptions *fetch);
