/* What a pc in compiled JavaScript stands for: its function, any inlined ones, and its line. */
#pragma once

#include "runtimes/v8/code.h"

typedef struct {
    const ManagedCode *code; /* the innermost function, which may have been inlined into others */
    unsigned line;
    bool is_approximate;  /* see Location */
    bool is_before_frame; /* the code has not yet made its frame */
} JsSite;

/* The SharedFunctionInfo that optimized code is for. */
uint64_t v8_shared_of_code(const V8 *v8, const JsCode *code);

/* `shared` is the function that the code is for. Returns NULL if it cannot be read. */
const JsSite *v8_site(V8 *v8, JsCode *code, uint64_t shared, uint64_t pc, bool made_call);
