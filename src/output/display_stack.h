/*
 * A DisplayStack is a stack as a report prints it. Stacks that differ only in addresses, such as
 * two instructions of one line, are one DisplayStack. Display stacks share their outer parts.
 */
#pragma once

#include "profile/profile.h"

typedef struct DisplayStack {
    const Frame *frame; /* NULL only in the sentinel at the outer end */
    struct DisplayStack *caller;
    StackEnd end;
    unsigned length;
    /* For the use of the code that prints display stacks; 0 for none. */
    unsigned label;  /* it was printed whole under this label */
    unsigned within; /* it was printed as the outer part of the stack with this label */
} DisplayStack;

/* The table that interns display stacks, so that equal ones are one pointer. */
typedef struct DisplayStacks DisplayStacks;

DisplayStacks *display_stacks_new(void);
void display_stacks_free(DisplayStacks *display_stacks);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DisplayStacks, display_stacks_free)

/* The display stack of the sample's filtered frames. `display_stacks` owns it. */
DisplayStack *display_stacks_get(DisplayStacks *display_stacks, const Sample *sample,
                                 bool with_kernel);

/* Whether two frames would be printed alike. */
bool frames_read_alike(const Frame *a, const Frame *b);

/*
 * The frame that stands for the stack in a one-line mention: the innermost named frame outside the
 * runtime, or else the innermost of all. NULL if the stack has no frames.
 */
const Frame *display_stack_key_frame(const DisplayStack *display_stack);
