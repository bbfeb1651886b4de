/* Writing a profile as the lines of a recording, which stackshot(5) describes. */
#pragma once

#include "profile/profile.h"

enum {
    RECORDING_VERSION = 1,
    /* A snapshot's flags. */
    RECORDING_TORN = 1,
    RECORDING_ESTIMATED = 2,
};

typedef struct {
    /* `text` is whole lines, which are to be made safe now if `flush`. False if writing failed. */
    bool (*write)(const char *text, size_t size, bool flush, void *data);
    void *data;
} RecordingSink;

typedef struct Recorder Recorder;

/* Nothing is written before the first snapshot. `profile` must outlive the result. */
Recorder *recorder_new(const Profile *profile, RecordingSink sink);
void recorder_free(Recorder *recorder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Recorder, recorder_free)

/*
 * Call it for each thread of a snapshot, and then recorder_add_snapshot. `has_run` makes this
 * snapshot the thread's `still_since`.
 */
void recorder_add_sample(Recorder *recorder, const Thread *thread, const Sample *sample,
                         bool has_run);
void recorder_add_snapshot(Recorder *recorder, const Snapshot *snapshot);

/* Gives a location that is in the recording the frames of `named`, which may be another profile's.
 */
void recorder_name_location(Recorder *recorder, const Location *location, const Location *named);
/* The same for an object. `name` must last as long as the recorder. */
void recorder_name_object(Recorder *recorder, const WaitObject *object, const char *name);

/* Hands what it has to the sink. Returns false if that has ever failed. */
bool recorder_flush(Recorder *recorder);

/* Adds the names that the profile has got since. All its locations must have frames. */
void recorder_update_names(Recorder *recorder);

/* The same, and then its notes and the end. Returns what recorder_flush does. */
bool recorder_finish(Recorder *recorder);

/* Does all of that for a finished profile. */
void recording_write(const Profile *profile, RecordingSink sink);
