/*
 * The table that gives each distinct unwound frame one Location of the profile.
 *
 * Locations have no names at first. Loading debug information can take seconds, which would leave
 * a gap in the samples, so they are symbolized afterwards.
 */
#pragma once

#include "profile/profile.h"
#include "unwind/unwind.h"

/* A location, and the frame that it was made for. */
typedef struct {
    RawFrame raw;
    Location *location;
} RawLocation;

/* A callback for each new location. `on_new` may be NULL. */
typedef struct {
    void (*on_new)(void *data, const RawFrame *raw, const Location *location);
    void *data;
} LocationListener;

typedef struct Locations Locations;

/* `profile` must outlive the result. */
Locations *locations_new(Profile *profile, LocationListener listener);
void locations_free(Locations *locations);

/* These intern one frame, or a stack of them. Their modules must live until they are symbolized. */
const Location *locations_intern(Locations *locations, const RawFrame *raw);
const Stack *locations_intern_stack(Locations *locations, const GArray *frames);

/*
 * The same for the stack of a thread, which gets the locations of any other process that has the
 * same modules: see profile/shifts.h. The thread gets the shifts that this takes, from `time_ns`
 * on. `thread` may be NULL for a stack whose addresses are never shown.
 */
const Stack *locations_intern_shared_stack(Locations *locations, const GArray *frames,
                                           Thread *thread, int64_t time_ns);

/* Returns a new array of the locations (RawLocation) that were added since the last call. */
GPtrArray *locations_take_unnamed(Locations *locations);

/* Adds a location for `raw` to `profile`, without interning it. It has no frames yet. */
Location *location_new_for(Profile *profile, const RawFrame *raw);
