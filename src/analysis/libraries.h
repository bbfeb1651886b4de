/* Tells the code of libraries from the user's own, by a frame's module, source file and name. */
#pragma once

#include "profile/profile.h"

/*
 * Whether the frame is in the standard library of Python, Java, Node or Go, or by its name alone in
 * that of C, C++ or Rust. Unlike those of frame_is_runtime, such frames stay in view: with no
 * lines, they may hold code of the user's that was inlined.
 */
bool frame_is_standard_library(const Frame *frame);

/*
 * Whether it is in a packaged shared library, a downloaded dependency, an interpreter or virtual
 * machine, or a managed runtime's class library.
 */
bool frame_is_library(const Frame *frame);
