/* From registers and a copy of a stack to frames. */
#pragma once

#include "runtimes/runtimes.h"
#include "unwind/rules.h"

enum {
    MOST_FRAME_STATES = 64,
};

typedef struct {
    uint64_t pc;
    Module *module; /* NULL for code that is in no file */
    /* In the module's terms, and inside the instruction that is under way: a caller's call. */
    uint64_t module_address;
    UnwindMethod unwound_by;
    bool is_signal_frame;
    const ManagedCode *code; /* if a runtime knows it; then it has no module */
} RawFrame;

/* What it takes to find a frame's variables. */
typedef struct {
    Registers registers;
    uint64_t cfa; /* 0 if the stack ends there */
    bool made_call;
} FrameState;

typedef struct {
    const Arch *arch;
    uint64_t pointer_mask;
    AddressSpace *space;
    const Registers *registers; /* a sleeper's have little more than sp and pc */
    const StackCopy *stack;
    bool may_scan;  /* no more registers are to be had, so search the stack for a caller instead */
    GArray *states; /* if not NULL, gets a FrameState for each of the innermost frames */
    Runtimes *runtimes; /* may be NULL */
} UnwindInput;

/* Replaces `frames` (RawFrame) with the stack's, innermost first. Returns why they end. */
StackEnd unwind_stack(RuleCache *cache, const UnwindInput *input, GArray *frames);
