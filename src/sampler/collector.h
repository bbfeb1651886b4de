/* Turns each capture into a snapshot of the profile. */
#pragma once

#include "profile/recorder.h"
#include "sampler/locations.h"
#include "sampler/stacks.h"
#include "target/target.h"

typedef struct Collector Collector;

/* The first three must outlive the result. With a `sink`, snapshots are recorded as they come. */
Collector *collector_new(Profile *profile, Target *target, const SymbolOptions *options,
                         const RecordingSink *sink);
void collector_free(Collector *collector);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Collector, collector_free)

/* What it keeps of the target's code, for others to use too. */
Stacks *collector_stacks(const Collector *collector);
Locations *collector_locations(const Collector *collector);

/*
 * Adds `snapshot`, with a sample for every live task. Only tasks that have moved are
 * unwound. It may use `tracer` to get a sleeper's registers, and so leave it spent.
 * That is NULL for a core.
 */
void collector_add_snapshot(Collector *collector, Tracer *tracer, Snapshot snapshot);

/* Loads what reading the arguments of the latest capture would, and records nothing. */
void collector_rehearse(Collector *collector);

/* Makes the recording safe up to now. False if it cannot be written. */
bool collector_flush(Collector *collector);

/* Names all that has been collected so far. `fetch` may be NULL. */
void collector_name(Collector *collector, const FetchOptions *fetch);

/* Completes the profile with names and lines. The target may be gone by now. */
void collector_finish(Collector *collector, const FetchOptions *fetch);

/* Once the profile has all its notes. */
void collector_end_recording(Collector *collector);
