/* What the stack of a JVM's thread says about its purpose. */
#pragma once

#include "analysis/stack_search.h"

/* Whether the frame was read from a JVM, and so has a name as in profile/java_names.h. */
bool frame_is_java(const Frame *frame);
/* Whether any frame of the sample was. */
bool sample_is_java(const Sample *sample);

/* Whether it is a worker of an executor, and whether as such it waits for a task. */
bool sample_is_in_executor(const Sample *sample);
bool sample_awaits_java_task(const Sample *sample);
