/* The notes that tell the user where sampling departed from its plan. Each is added only if so. */
#pragma once

#include "process/target.h"
#include "profile/profile.h"
#include "sampler/priority.h"
#include "sampler/schedule.h"

/* That the rate could not be held, or that stackshot was held up. */
void timing_note_rate(Profile *profile, const Schedule *schedule);

/* That stackshot often queued for a CPU, as it did before `late_count` snapshots. */
void timing_note_lateness(Profile *profile, const Schedule *schedule, unsigned late_count,
                          const Priority *priority);

/* That sampling ended because the target did. */
void timing_note_end(Profile *profile, const Target *target);
