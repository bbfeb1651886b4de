/* A step takes the unwinder from one frame to its caller. Private to unwind/. */
#pragma once

#include "unwind/unwind.h"

typedef struct {
    RuleCache *cache;
    const UnwindInput *input;
} Stepper;

/* What a walk has learned of a Go thread's two stacks, in the frames so far. */
typedef struct {
    uint64_t system_sp; /* where the next call from C to Go left the thread's own stack */
    bool is_detached;   /* the thread has left its goroutine behind */
    bool is_unproved;   /* the walk is in a copy that may not be of the sampled moment */
    bool has_switched;  /* this frame is on another stack than its callee */
} GoWalk;

/* One frame of the walk. */
typedef struct {
    Registers registers;
    UnwindMethod unwound_by;
    bool made_call; /* its pc is a return address, just after the call in progress */
    bool executable;
    FrameRules *rules;    /* NULL outside any module */
    ManagedCode *code;    /* NULL unless the code belongs to a language runtime */
    const GoPlace *place; /* NULL unless Go's own table says how to find its caller */
    GoWalk go;
    JavaAnchor java_anchor; /* the next one outwards, or zeros */
    struct {
        bool is_in_handler; /* the registers are a bytecode handler's, which runs on this frame */
        bool called_regexp;
    } js;
} Cursor;

/* Sets `executable`, `rules`, `code` and `place` from the cursor's pc, and returns its frame. */
RawFrame cursor_place(const Stepper *stepper, Cursor *cursor);

/* Returns the cursor's stack pointer. */
uint64_t cursor_sp(const Stepper *stepper, const Cursor *cursor);

/* Returns the layout found by following the code of the cursor's function; NULL if that fails. */
const FrameLayout *cursor_layout(const Stepper *stepper, const Cursor *cursor);

/*
 * Whether the pc of `caller` is just after a call instruction. `callee` gets the call's target, or
 * 0 if it is unknown. Where the code cannot be checked, any executable address passes.
 */
bool cursor_follows_call(const Stepper *stepper, Cursor *caller, uint64_t *callee);

/*
 * Finds the caller of a frame that has this layout and CFA. Returns STACK_COMPLETE only if the
 * return address follows a call instruction.
 */
StackEnd step_over(const Stepper *stepper, const Cursor *cursor, uint64_t cfa, FrameLayout layout,
                   Cursor *caller);

/*
 * Finds the caller by the best method that works for this frame. Returns STACK_COMPLETE, or the
 * reason it failed. It may also derive the frame pointer of `cursor`.
 */
StackEnd step(const Stepper *stepper, Cursor *cursor, Cursor *caller);
