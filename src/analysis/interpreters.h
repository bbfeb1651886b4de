/* Interpreters and virtual machines, whose native frames are not the program that they run. */
#pragma once

#include "profile/profile.h"

/* Whether the function is in a module of an interpreter or a virtual machine, such as libpython. */
bool function_is_in_interpreter(const Function *function);

/* The language, as "Python", if the frame is an interpreter's main loop; otherwise NULL. */
const char *frame_interpreted_language(const Frame *frame);

/*
 * The innermost frame of an interpreter's main loop, if the stack has none of the functions of the
 * program that it runs; otherwise NULL.
 */
const Frame *sample_opaque_loop(const Sample *sample);

/* A sentence on how to see the functions that `loop`, a main loop, runs. The caller frees it. */
char *interpreter_advice(const Frame *loop);

/* Whether the frame is of this function of Python's standard library: see python_function_is. */
bool frame_is_python(const Frame *frame, const char *file, const char *name);
/* Whether any frame of the sample is. */
bool sample_is_in_python(const Sample *sample, const char *file, const char *name);
