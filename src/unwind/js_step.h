/* Takes the unwinder through V8's compiled JavaScript and builtins. Private to unwind/. */
#pragma once

#include "unwind/step.h"

/* Whether the cursor, which has been placed, is in such code. */
bool js_has_cursor(const Stepper *stepper, const Cursor *cursor);

/*
 * As step, for such a cursor. Its own frame is the last of `frames` (RawFrame), and is replaced or
 * followed by those of any JavaScript functions.
 */
StackEnd js_step(const Stepper *stepper, const Cursor *cursor, Cursor *caller, GArray *frames);
