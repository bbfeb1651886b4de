/*
 * Steps through Go code, and from one of a Go thread's stacks to the other. Private to unwind/.
 *
 * A perf sample copies only one stack, and the other may have changed by the time that it is read.
 * But Go keeps a chain of frame pointers across most switches, and the kernel follows that at the
 * instant of the sample. C code may break the chain, and then the other stack is read after all.
 */
#pragma once

#include "unwind/step.h"

/* Whether the cursor's frame is the outermost of a goroutine or of a Go thread. */
bool go_is_root(const Cursor *cursor);

/* As step, for a cursor that has a `place`. */
StackEnd go_step(const Stepper *stepper, const Cursor *cursor, Cursor *caller);

/* Whether the chain, if it is whole, says more about the cursor's callers than go_step would. */
bool go_prefers_chain(const Stepper *stepper, const Cursor *cursor);

/*
 * Appends the callers of the last of `frames` (RawFrame) from the sample's chain, and sets `end`.
 * Returns false, and changes neither, if there is no chain or it is broken.
 */
bool go_follow_chain(const Stepper *stepper, GArray *frames, StackEnd *end);
