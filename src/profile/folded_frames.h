/* What other tools write beside a function's name in folded stacks: marks, offsets and lines. */
#pragma once

#include "profile/profile.h"

#define FOLDED_KERNEL_MARK "_[k]"

/*
 * Adds a location for the text of a frame. Texts that differ only in their marks, offsets or lines
 * get the same function. A frame with FOLDED_KERNEL_MARK is put in the kernel if `may_be_kernel`.
 */
const Location *folded_frame_add(Profile *profile, const char *text, bool may_be_kernel);

/* The length of `text` without the "+123" that bpftrace puts after a function. */
size_t folded_frame_without_offset(const char *text);
