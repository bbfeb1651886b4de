/* A Recorder writes a profile as a recording (see stackshot(5)), one snapshot at a time. */
#pragma once

#include "profile/profile.h"

enum {
    RECORDING_VERSION = 1,
    /* A snapshot's flags. */
    RECORDING_TORN = 1,
    RECORDING_ESTIMATED = 2,
    /* A sample's flags. */
    RECORDING_QUEUED = 1,
    RECORDING_SUPERSEDED = 2,
    RECORDING_WAKING = 4,
    RECORDING_SAME_TURN = 8,
};

typedef struct {
    /* Writes `text`, which is whole lines, and flushes the output if `flush`. False on failure. */
    bool (*write)(const char *text, size_t size, bool flush, void *data);
    void *data;
} RecordingSink;

typedef struct Recorder Recorder;

/* Nothing is written before the first snapshot. `profile` must outlive the result. */
Recorder *recorder_new(const Profile *profile, RecordingSink sink);
void recorder_free(Recorder *recorder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Recorder, recorder_free)

/*
 * Call this for each thread of a snapshot, and then recorder_add_snapshot. `has_run` says that the
 * thread has run since the last snapshot, so a replay sets its `last_ran_in` to this one.
 */
void recorder_add_sample(Recorder *recorder, const Thread *thread, const Sample *sample,
                         bool has_run);
/* Writes the snapshot, with the samples that were added since the previous one. */
void recorder_add_snapshot(Recorder *recorder, const Snapshot *snapshot);

/*
 * Writes the frames of `named` as those of `location`, which must be in the recording already.
 * `named` may belong to another profile.
 */
void recorder_name_location(Recorder *recorder, const Location *location, const Location *named);
/* Writes `name` as the name of `object`. `name` must last as long as the recorder. */
void recorder_name_object(Recorder *recorder, const WaitObject *object, const char *name);

/* Writes and flushes all buffered lines. Returns false if any write has ever failed. */
bool recorder_flush(Recorder *recorder);

/*
 * Frees the threads and processes that have ended and been written whole, from the recorder and
 * from `profile`, which must be the one that it records.
 */
void recorder_drop_ended(Recorder *recorder, Profile *profile);

/* Call it before freeing a Wait or a Sample, since another may then get its address. */
void recorder_forget(Recorder *recorder, const void *value);

/*
 * Writes the names of locations and objects that have changed since they were written. Every
 * location must have frames.
 */
void recorder_update_names(Recorder *recorder);

/* Writes the changed names, the counts, the notes and the end record. Returns as recorder_flush. */
bool recorder_finish(Recorder *recorder);

/* Writes a finished profile as a whole recording. */
void recording_write(const Profile *profile, RecordingSink sink);
