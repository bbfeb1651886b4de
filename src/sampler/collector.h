/* Turns each capture into a snapshot of the profile. */
#pragma once

#include "profile/profile.h"
#include "symbols/debuginfod.h"
#include "target/target.h"

typedef struct Collector Collector;

/* All three must outlive the result. */
Collector *collector_new(Profile *profile, Target *target, const SymbolOptions *options);
void collector_free(Collector *collector);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Collector, collector_free)

/*
 * Adds `snapshot`, with a sample for every live task. Only tasks that have moved are
 * unwound. It may use `tracer` to get a sleeper's registers, and so leave it spent.
 * That is NULL for a core.
 */
void collector_add_snapshot(Collector *collector, Tracer *tracer, Snapshot snapshot);

/* Loads what reading the arguments of the latest capture would, and records nothing. */
void collector_rehearse(Collector *collector);

/* Completes the profile with names and lines. The target may be gone by now. */
void collector_finish(Collector *collector, const FetchOptions *fetch);
