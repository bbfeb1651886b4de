/*
 * Walks the frames of HotSpot's generated code in a copy of a stack: from the innermost, or from
 * where Java called native code, out to the native code that called Java.
 */
#pragma once

#include "runtimes/jvm/jvm.h"

/* A JavaFrameAnchor: where a thread last left Java code. `sp` is 0 if it never entered any. */
typedef struct {
    uint64_t sp, pc, fp;
} JavaAnchor;

typedef struct {
    const ManagedCode *code;
    unsigned line;
    bool is_approximate; /* see Location */
    uint64_t sp;
} JavaFrame;

/* Where a walk is. */
typedef struct {
    Registers registers;
    bool made_call;
    JavaAnchor anchor; /* the next one outwards, or zeros */
} JavaCursor;

/*
 * Appends to `frames` (JavaFrame) from the cursor, whose pc is in the code cache. If that returns
 * STACK_COMPLETE, the cursor is at the native caller.
 */
StackEnd jvm_walk(Jvm *jvm, const StackCopy *stack, JavaCursor *cursor, GArray *frames);

/* Moves the cursor out to its anchor. Returns false if it has none further out. */
bool jvm_skip_to_anchor(const StackCopy *stack, JavaCursor *cursor);
