/* Takes the unwinder through the frames of a JVM's generated code. Private to unwind/. */
#pragma once

#include "unwind/step.h"

/*
 * Appends to `frames` (RawFrame) from a cursor that is in such code, and moves the cursor to the
 * native code that called Java. Returns STACK_COMPLETE, or why it could not get there.
 */
StackEnd java_step(const Stepper *stepper, Cursor *cursor, GArray *frames);

/*
 * For native code whose caller cannot be found: appends a gap, and moves the cursor to where the
 * VM recorded that Java called it. Returns false, and changes neither, if that is not known.
 */
bool java_skip_native_frames(const Stepper *stepper, Cursor *cursor, GArray *frames);
