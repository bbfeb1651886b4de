/* The loader reads a recording, heap JSON or folded stacks from a file, gzipped or not. */
#pragma once

#include "profile/profile.h"

#define LOAD_ERROR (g_quark_from_static_string("stackshot-load-error"))

/* Part of the note that is added for a truncated file, by which callers can find that note. */
#define LOAD_CUT_SHORT "is cut short"

/*
 * Adds the file's snapshots to those that `profile` has. The path "-" is standard input. After an
 * error, the profile may be inconsistent and can only be freed.
 */
bool profile_load(Profile *profile, const char *path, GError **error);
