/*
 * Where a stack has the functions of an interpreted program, the interpreter's own native frames
 * only get in the way, so reports fold them away.
 */
#pragma once

#include "profile/profile.h"

/* Whether the frame is part of an interpreter or a VM whose programs stackshot can read. */
bool frame_is_inside_interpreter(const Frame *frame);

/* Whether it stands for frames that could not be read. */
bool frame_is_gap(const Frame *frame);

/* Whether the stack has a frame that was read from an interpreter or a VM. */
bool stack_is_interpreted(const Stack *stack);

/*
 * Removes from the frames of one stack (const Frame) those that are folded away, and the same
 * elements from `parallel`, unless that is NULL.
 */
void fold_frames(GPtrArray *frames, GPtrArray *parallel);

/* Keeps all the profile's frames so far in view. */
void profile_unfold(const Profile *profile);
