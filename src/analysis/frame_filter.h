/* The frame filter hides start-up code and the internals of the language's runtime in a stack. */
#pragma once

#include "profile/profile.h"

/*
 * Whether the frame is inside the C, C++, Rust or Mono runtime or the kernel, is code from their
 * headers, or is the start-up code of Python, Java or Node.
 */
bool frame_is_runtime(const Frame *frame);

/*
 * Returns a new array of the sample's frames (const Frame), innermost first, without the
 * code that starts a thread. Each call into the runtime is reduced to one frame, the
 * function that was called.
 */
GPtrArray *filtered_frames(const Sample *sample);
/* The same, after the brief_kernel_frames. */
GPtrArray *filtered_frames_with_kernel(const Sample *sample);
