/* These functions print a stack in the text report, one line for each frame. */
#pragma once

#include "output/page.h"

enum {
    FRAME_INDENT = 6,
};

/* Prints all of `frames` (const Frame). `arguments` comes from sample_arguments, or is NULL. */
void print_frames_in_full(Page *page, const GPtrArray *frames, const GPtrArray *arguments);

/* The same, but with recursion, nameless frames and the middle of a long stack folded. */
void print_frames_briefly(Page *page, const GPtrArray *frames);

/* Prints why the stack ends early, if it does. */
void print_stack_end(Page *page, StackEnd end, bool has_frames);
