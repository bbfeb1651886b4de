/* Turning the lines of a recording back into a profile. They are not trusted. */
#pragma once

#include "profile/profile.h"

/* Words to follow a file's name. */
#define REPLAY_OTHER_JSON                                                                          \
    "is JSON, but not a recording\nMake one with `stackshot record`, or with -o FILE.shot."

typedef struct Replay Replay;

/* If `profile` has snapshots already, this recording becomes a further part of it. */
Replay *replay_new(Profile *profile);
void replay_free(Replay *replay);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Replay, replay_free)

/* Takes the next line. Returns NULL, or new words to follow the file's name. */
char *replay_line(Replay *replay, const char *line, size_t size);

/* Makes the profile whole up to the last line, so that it can be used. */
void replay_settle(Replay *replay);

/* Whether the last line was the recording's end. */
bool replay_has_ended(const Replay *replay);

/* Empties the profile of snapshots and threads, and goes on from there. */
void replay_forget(Replay *replay);
