/* Turns each capture into a snapshot of the profile. */
#pragma once

#include "profile/profile.h"
#include "target/target.h"

typedef struct Collector Collector;

/* `profile` and `target` must outlive the result. */
Collector *collector_new(Profile *profile, Target *target);
void collector_free(Collector *collector);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Collector, collector_free)

/*
 * Adds `snapshot`, with a sample for every live task. Only tasks that have moved are
 * unwound. It may use `tracer` to get a sleeper's registers, and so leave it spent.
 */
void collector_add_snapshot(Collector *collector, Tracer *tracer, Snapshot snapshot);

/* Completes the profile with names and lines. The target may be gone by now. */
void collector_finish(Collector *collector);
