/* Getting from one frame to its caller. Private to this folder. */
#pragma once

#include "unwind/unwind.h"

typedef struct {
    RuleCache *cache;
    const UnwindInput *input;
} Stepper;

/* One frame of the walk. */
typedef struct {
    Registers registers;
    UnwindMethod unwound_by;
    bool made_call; /* so its pc is the instruction after the one under way */
    bool executable;
    FrameRules *rules; /* NULL outside any module */
    ManagedCode *code; /* NULL unless a runtime knows it */
} Cursor;

/* Fills in the rest of a cursor from its pc, and returns its frame. */
RawFrame cursor_place(const Stepper *stepper, Cursor *cursor);

uint64_t cursor_sp(const Stepper *stepper, const Cursor *cursor);

/* The layout that its function's code implies; NULL if that cannot be followed. */
const FrameLayout *cursor_layout(const Stepper *stepper, const Cursor *cursor);

/* Whether `caller` returns to just after a call. `callee` gets its target, or 0 if unknown. */
bool cursor_follows_call(const Stepper *stepper, Cursor *caller, uint64_t *callee);

/* Steps over a frame of that layout which ends at `cfa`, if it returns to just after a call. */
StackEnd step_over(const Stepper *stepper, const Cursor *cursor, uint64_t cfa, FrameLayout layout,
                   Cursor *caller);

/* Takes the best method that works for this frame. It may work out `cursor`'s frame pointer. */
StackEnd step(const Stepper *stepper, Cursor *cursor, Cursor *caller);
