/* unwind_stack turns a thread's registers and a copy of its stack into a list of frames. */
#pragma once

#include "runtimes/go/places.h"
#include "runtimes/go/threads.h"
#include "runtimes/jvm/walk.h"
#include "runtimes/v8/v8.h"
#include "unwind/rules.h"

enum {
    MAX_FRAME_STATES = 64,
};

typedef struct {
    uint64_t pc;
    Module *module; /* NULL for code that is in no file */
    /*
     * The address in the module, inside the current instruction: for a caller, inside its call. For
     * UNWOUND_BY_RUNTIME it is the line.
     */
    uint64_t module_address;
    UnwindMethod unwound_by;
    bool is_signal_frame;
    bool may_hold_lock, is_approximate; /* see Location */
    const ManagedCode *code; /* set if the code belongs to a runtime; `module` is then NULL */
    uint64_t sp;
} RawFrame;

/* The state that is needed to find a frame's variables. */
typedef struct {
    Registers registers;
    uint64_t cfa;   /* 0 if the stack ends there */
    bool made_call; /* its pc is a return address */
} FrameState;

typedef struct {
    const Arch *arch;
    uint64_t pointer_mask;
    AddressSpace *space;
    const Registers *registers; /* a sleeping thread's are little more than sp and pc */
    const StackCopy *stack;
    bool may_scan;       /* if a register is missing, scan the stack for a return address */
    GArray *states;      /* if not NULL, gets a FrameState for each of the innermost frames */
    Runtimes *runtimes;  /* may be NULL */
    Go *go;              /* NULL unless it is a Go program */
    GoThread *go_thread; /* may be NULL */
    Jvm *jvm;            /* NULL unless the process has one */
    bool may_run_java;
    JavaAnchor java_anchor; /* zeros unless it is known for the moment of `stack` */
    V8 *v8;                 /* NULL unless the process has one */
} UnwindInput;

/* Replaces `frames` (RawFrame) with the stack's, innermost first. Returns why they end. */
StackEnd unwind_stack(RuleCache *cache, const UnwindInput *input, GArray *frames);

/* The frame of a return address, or of any other pc, in Go code. */
RawFrame unwind_go_frame(const Go *go, const GoPlace *place);
