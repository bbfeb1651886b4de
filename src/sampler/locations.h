/*
 * The profile's locations. They are only collected while sampling, and named afterwards, since
 * loading debug information can take seconds and would leave a hole in the samples.
 */
#pragma once

#include "profile/profile.h"
#include "sampler/namer.h"
#include "symbols/debuginfod.h"
#include "unwind/unwind.h"

typedef struct Locations Locations;

/* `namer`, if not NULL, is asked for each new location too. Both must outlive the result. */
Locations *locations_new(Profile *profile, Namer *namer);
void locations_free(Locations *locations);

/* These intern one frame, or a stack of them. Their modules must live until locations_name. */
const Location *locations_intern(Locations *locations, const RawFrame *raw);
const Stack *locations_intern_stack(Locations *locations, const GArray *frames);

/* Gives every location its frames, and notes the modules whose names could not all be had.
 * `fetch` may be NULL. */
void locations_name(Locations *locations, const SymbolOptions *options, const FetchOptions *fetch);
