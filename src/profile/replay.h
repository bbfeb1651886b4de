/* A Replay turns the lines of a recording back into a profile. The lines are untrusted. */
#pragma once

#include "profile/profile.h"

/* An error message, to be printed after the file's name. */
#define REPLAY_OTHER_JSON                                                                          \
    "is JSON, but not a recording\nMake one with `stackshot record`, or with -o FILE.shot."

/* Part of each message about a recording that is whole, but has what this release does not know. */
#define REPLAY_NEWER "a newer stackshot"

/*
 * Returns the value of a name that only adds detail. One from a later release stands for the first
 * value, which says the least, and adds a note. So does NULL, without the note.
 */
int replay_detail_named(Profile *profile, const EnumNames *names, const char *name);
/* Adds that note. */
void replay_note_newer(Profile *profile);

typedef struct Replay Replay;

/* If `profile` has snapshots already, this recording is merged in as a further part. */
Replay *replay_new(Profile *profile);
void replay_free(Replay *replay);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Replay, replay_free)

/* Reads the next line. Returns NULL, or a new error message to print after the file's name. */
char *replay_line(Replay *replay, const char *line, size_t size);

/* Brings the profile up to date with the lines so far. Call it before reading the profile. */
void replay_flush(Replay *replay);

/* Whether the "end" record has been read. */
bool replay_has_ended(const Replay *replay);

/* Drops the profile's snapshots and threads, and restarts its time. More lines may follow. */
void replay_reset(Replay *replay);
