/*
 * A LiveProfile is a profile that grows while a thread samples the target. That thread writes a
 * recording into a queue, and the caller's replays it, so the two share no profile.
 *
 * Sampling ends by itself once the profile is full. All that it has used is freed with it, so one
 * LiveProfile after another can go on for ever in bounded memory.
 */
#pragma once

#include "sampler/sampler.h"

typedef struct LiveProfile LiveProfile;

typedef enum {
    LIVE_SAMPLING,
    LIVE_FULL,
    LIVE_ENDED, /* the target has, or sampling failed or was stopped */
} LiveState;

/* Takes ownership of `target`. Returns NULL, with an error, if no thread can be started. */
LiveProfile *live_profile_start(Target *target, const SamplerOptions *options, GError **error);
/* Waits for sampling to end, passes on any error that it had, and frees `live`. */
void live_profile_end(LiveProfile *live, GError **error);

LiveState live_profile_state(const LiveProfile *live);
/* Adds what has been sampled since the last call, and returns the profile, which `live` owns. */
const Profile *live_profile_update(LiveProfile *live);
/* Drops the snapshots so far. */
void live_profile_reset(LiveProfile *live);
