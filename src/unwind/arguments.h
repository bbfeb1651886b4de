/* The values of the arguments on a stack that has just been unwound. */
#pragma once

#include "profile/profile.h"
#include "unwind/unwind.h"

typedef struct ArgumentReader ArgumentReader;

ArgumentReader *argument_reader_new(void);
void argument_reader_free(ArgumentReader *reader);

/*
 * Returns a new array (Argument) whose strings are the profile's. `input` must have its states.
 * It loads DWARF, which can be slow; so memory that may have changed is read only until `deadline`.
 */
GArray *arguments_read(ArgumentReader *reader, Profile *profile, Task *task,
                       const UnwindInput *input, const GArray *frames, int64_t deadline);
