/* Questions about all the frames of a sample, whether or not they are folded away. */
#pragma once

#include "profile/profile.h"

/* Whether any frame has a name that begins so. */
bool sample_is_in(const Sample *sample, const char *prefix);
/* Whether any frame was read from the records of that runtime. */
bool sample_has_runtime(const Sample *sample, RuntimeKind runtime);
/* The outermost function that is not the C library's; NULL unless the stack is whole. */
const Function *sample_thread_entry(const Sample *sample);
