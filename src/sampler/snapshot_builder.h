/*
 * A SnapshotBuilder turns each capture into a snapshot of the profile: it unwinds the stacks,
 * identifies the waits, and later has the frames symbolized.
 */
#pragma once

#include "process/target.h"
#include "profile/recorder.h"
#include "symbols/debuginfod.h"
#include "unwind/locations.h"
#include "unwind/unwinder.h"

typedef struct SnapshotBuilder SnapshotBuilder;

/*
 * `profile`, `target` and `options` must outlive the result. If `sink` is not NULL, each snapshot
 * is also recorded to it.
 */
SnapshotBuilder *snapshot_builder_new(Profile *profile, Target *target,
                                      const SymbolOptions *options, const RecordingSink *sink);
void snapshot_builder_free(SnapshotBuilder *builder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SnapshotBuilder, snapshot_builder_free)

/* The builder's unwinder and table of locations, for the probes to share. The builder owns them. */
Unwinder *snapshot_builder_unwinder(const SnapshotBuilder *builder);
Locations *snapshot_builder_locations(const SnapshotBuilder *builder);

/*
 * Adds `snapshot`, with a sample for every live task. Only tasks that have run are unwound again.
 */
void snapshot_builder_add_snapshot(SnapshotBuilder *builder, Snapshot snapshot);

/* Looks for the process's language runtimes. Call it before each capture. */
void snapshot_builder_prepare(SnapshotBuilder *builder, Process *process);

/* Loads the debug information for the arguments in the latest capture. Adds no snapshot. */
void snapshot_builder_preload(SnapshotBuilder *builder);

/* Writes out the recording so far, if there is one. Returns false if it cannot be written. */
bool snapshot_builder_flush(SnapshotBuilder *builder);

/*
 * After a flush: drops from the profile what the recording has of ended threads and processes, and
 * the past samples of the others. The profile is then fit only for ending the recording.
 */
void snapshot_builder_drop_ended(SnapshotBuilder *builder);

/* Symbolizes all the locations and locks found so far. `fetch` may be NULL. */
void snapshot_builder_symbolize(SnapshotBuilder *builder, const FetchOptions *fetch);

/* Completes the profile with names, lines and notes. The target may be gone by now. */
void snapshot_builder_finish(SnapshotBuilder *builder, const FetchOptions *fetch);

/* Ends the recording, if there is one. Call it once the profile has all its notes. */
void snapshot_builder_end_recording(SnapshotBuilder *builder);

/* Reads all goroutines for the first time, which is slow. Call it before the clock starts. */
void snapshot_builder_read_coroutines(SnapshotBuilder *builder);

/*
 * For live processes: begins to keep their histories. `start` is the snapshots' time 0, on the
 * monotonic clock. Threads that run in bursts are sampled about once in `cpu_period_ns` of their
 * CPU time, unless that is 0.
 */
void snapshot_builder_start_clock(SnapshotBuilder *builder, int64_t start, int64_t cpu_period_ns);
/* Takes the last readings, once the profile has its duration. */
void snapshot_builder_stop_clock(SnapshotBuilder *builder);
/* Gives the profile its Evidence, without the peers. Call it right after the last snapshot. */
void snapshot_builder_read_evidence(SnapshotBuilder *builder);
