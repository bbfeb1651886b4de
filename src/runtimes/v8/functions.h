/* JavaScript's functions, each of which is a SharedFunctionInfo. */
#pragma once

#include "runtimes/v8/v8.h"

typedef struct {
    const ManagedCode *code; /* NULL for one of V8's own, which has no script */
    uint64_t shared;
    uint64_t bytecode; /* its BytecodeArray; 0 if it has none now */

    /* The rest is private. */
    uint64_t name_or_scope, script;
    unsigned checked_in; /* an epoch */
    GHashTable *lines;   /* by bytecode offset */
} JsFunction;

GHashTable *v8_functions_new(void);

/* These return NULL if there is no such function. The result lasts until the next call. */
JsFunction *v8_function(V8 *v8, uint64_t shared);
/* The function that has this BytecodeArray, if it is that of the `closure` or was seen before. */
JsFunction *v8_function_with_bytecode(V8 *v8, uint64_t bytecode, uint64_t closure);

/* The SharedFunctionInfo of a JSFunction. A closure that has just moved still has it. */
uint64_t v8_shared_of(const V8 *v8, uint64_t closure);

/* The line of an offset in its script, or in its bytecode; 0 if unknown. */
unsigned v8_source_line(V8 *v8, const JsFunction *function, int64_t offset);
unsigned v8_bytecode_line(V8 *v8, JsFunction *function, int64_t offset);
