/*
 * A census of a heap, as a profile. Each type is one snapshot of one thread, whose stack is the
 * type's name, so that every format can show it.
 */
#pragma once

#include "profile/profile.h"

/* Makes `profile` a census, if it is not one yet, and adds a type to it. */
void census_add_type(Profile *profile, const char *name, int64_t count, int64_t bytes);

/* Adds what `heap -f json` wrote. Returns NULL, or new words to follow the file's name. */
char *census_read_json(Profile *profile, const char *text, size_t size);
