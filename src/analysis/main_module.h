/* Which of a profile's modules is the program itself. A recording does not say. */
#pragma once

#include "profile/profile.h"

/*
 * The path of the executable of the profile's first process, judged by its stacks. If they do not
 * show it, the program's name; NULL if that is unknown too.
 */
const char *profile_main_module(const Profile *profile);
