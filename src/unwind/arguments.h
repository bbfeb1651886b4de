/*
 * An ArgumentReader reads the values of function arguments from a stack that has just been unwound.
 * It caches the Signature of each address.
 */
#pragma once

#include "profile/profile.h"
#include "unwind/unwind.h"

typedef struct ArgumentReader ArgumentReader;

ArgumentReader *argument_reader_new(void);
void argument_reader_free(ArgumentReader *reader);

/*
 * Returns a new array (Argument) whose strings are the profile's. `input->states` must have been
 * filled by unwind_stack. Loading DWARF can be slow and the process runs on meanwhile, so strings
 * are read from its live memory only until `deadline`.
 */
GArray *arguments_read(ArgumentReader *reader, Profile *profile, Task *task,
                       const UnwindInput *input, const GArray *frames, int64_t deadline);
