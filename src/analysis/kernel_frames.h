/* Telling the kernel functions that say what a thread is doing from those that every stack has. */
#pragma once

#include "analysis/span_set.h"

/*
 * Returns a new array of the sample's kernel frames (const Frame), innermost first, without the
 * code that enters the kernel and without the scheduler.
 */
GPtrArray *brief_kernel_frames(const Sample *sample);

/* Whether the thread is in the kernel on its own behalf: in a system call or a page fault. */
bool sample_is_in_kernel(const Sample *sample);

/*
 * The innermost kernel function that is no general means of waiting, locking or copying, nor part
 * of the block layer or the page cache: ext4_sync_file, and not schedule. NULL if there is none.
 */
const char *sample_kernel_function(const Sample *sample);
/* The innermost such function that most of `spans` with a kernel stack are in; NULL if none is. */
const char *span_set_kernel_function(const SpanSet *spans);
