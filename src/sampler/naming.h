/* Giving a location its frames, with their names, lines and source text. */
#pragma once

#include "profile/profile.h"
#include "symbols/source_text.h"
#include "unwind/unwind.h"

/* A new location of `profile` for the frame, with no frames of its own yet. */
Location *location_new_for(Profile *profile, const RawFrame *raw);

/* Gives `location` at least one frame. It may load debug information, and add notes. */
void location_name(Profile *profile, SourceCache *sources, const RawFrame *raw, Location *location);
