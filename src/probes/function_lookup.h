/* Finding a function's entry points in a process, by its name. */
#pragma once

#include "unwind/unwinder.h"

typedef struct {
    RawFrame frame;   /* at the first instruction */
    bool is_indirect; /* an ifunc, whose code only picks the real function */
} FunctionEntry;

/*
 * Returns a new array of FunctionEntry. `name` is as a report shows it, but may omit its parameters
 * and outer scopes. It may end in "@" and a prefix of a module's name.
 */
GArray *function_lookup(const ProcessCode *code, const char *name);

/*
 * Whether the function jumps back to its first instruction. A breakpoint there would count each
 * round of that loop as a call.
 */
bool function_starts_with_loop(const ProcessCode *code, const RawFrame *frame);

/* Whether DW_AT_inline says that the function is also inlined. Always true for a JIT's code. */
bool function_may_be_inlined(const RawFrame *frame);
