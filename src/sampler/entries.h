/* Finding where the functions of a name begin, in a process. */
#pragma once

#include "sampler/stacks.h"

typedef struct {
    RawFrame frame;   /* at the first instruction */
    bool is_indirect; /* see Symbol */
} FunctionEntry;

/*
 * Returns a new array of FunctionEntry. `name` is as a report shows it, but may lack its
 * parameters and its outer scopes, and may have "@" and the start of a module's name after it.
 */
GArray *entries_find(const ProcessCode *code, const char *name);

/* Whether the function jumps back to its first instruction, which so runs oftener than it is
 * called. */
bool entry_heads_loop(const ProcessCode *code, const RawFrame *frame);

/* Whether the debug information says that it is inlined too. Always true for a JIT's code. */
bool entry_may_be_inlined(const RawFrame *frame);
