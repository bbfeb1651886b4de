/* Reading a recording, a census or folded stacks from a file, compressed or not. */
#pragma once

#include "profile/profile.h"

#define LOAD_ERROR (g_quark_from_static_string("stackshot-load-error"))

/* Words of the note that a truncated file gets. */
#define LOAD_CUT_SHORT "is cut short"

/* Adds it to whatever `profile` has. "-" is standard input. After an error, only free the profile.
 */
bool profile_load(Profile *profile, const char *path, GError **error);
