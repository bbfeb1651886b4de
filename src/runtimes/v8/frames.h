/* Names the JavaScript function of one frame in a copy of a stack. V8's frames start at rbp. */
#pragma once

#include "runtimes/v8/sites.h"

typedef struct {
    const StackCopy *stack;
    uint64_t pc, sp, fp;
    bool made_call;
    uint64_t called_closure; /* rdi, which is the function for as long as its frame is being made */
} JsFrame;

typedef enum {
    FRAME_OF_OTHER, /* the frame at `fp` is clearly not the code's */
    FRAME_OF_CODE,
    FRAME_UNCLEAR,
} FrameOwner;

/* For compiled JavaScript. `site` gets what the pc stands for, or zeros if that is not proved. */
FrameOwner v8_compiled_frame(V8 *v8, JsCode *code, const JsFrame *frame, JsSite *site);

/*
 * For a frame of one of V8's builtins, which may be interpreting a function. Returns false if it
 * runs none. `registers` are those of a bytecode handler that was running on it, or NULL.
 */
bool v8_builtin_frame(V8 *v8, const JsFrame *frame, const Registers *registers, JsSite *site);

/* Whether the frame was called as a function of JavaScript is. */
bool v8_frame_has_function(const JsFrame *frame);

/* Whether it is the interpreter's, or was until it was compiled while it ran. */
bool v8_frame_is_interpreted(const V8 *v8, const JsFrame *frame);

/* As "RegExp /a+b/", for a frame that has called the matcher; NULL if the pattern is not found. */
const ManagedCode *v8_regexp_of_caller(V8 *v8, const JsFrame *frame);
