/* The notes that tell the user what sampling did to the target, or could not see of it. */
#pragma once

#include "capture/capture.h"
#include "profile/profile.h"

/* Adds those that apply, and records a crash of the target. */
void capture_notes_add(Profile *profile, const Target *target, const CaptureStats *stats,
                       StopMode mode);
