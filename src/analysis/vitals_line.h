/* The sentence under a report's headline: CPUs used, time queued, faults, memory and quota. */
#pragma once

#include "profile/profile.h"

/* NULL if the profile has no such figures, or merges several recordings. The caller frees it. */
char *profile_vitals_line(const Profile *profile);
