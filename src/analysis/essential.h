/* Which frames of a stack are worth a reader's time. */
#pragma once

#include "profile/profile.h"

/* Whether the frame is inside the C, C++ or Rust runtime, or code from its headers. */
bool frame_is_runtime(const Frame *frame);

/*
 * Returns a new array of the sample's frames (const Frame), innermost first, without the code
 * that starts a thread, and with each call into the runtime as one frame: the one called.
 */
GPtrArray *essential_frames(const Sample *sample);
