/* What the name of one of V8's own functions says about it. */
#pragma once

#include "runtimes/v8/v8.h"

typedef struct {
    bool is_builtin; /* generated code, which keeps its frames as JavaScript does */
    bool is_bytecode_handler;
    bool matches_regexp;
    bool collects;             /* all of a pause for garbage collection is inside it */
    Collection generation;     /* that it collects, if that is clear */
    const ManagedCode *method; /* as JSON.parse, if it is that method of the language; or NULL */
} V8Symbol;

/* Never NULL. For another module than V8's, or an address with no symbol, it is all zeros. */
const V8Symbol *v8_symbol_at(V8 *v8, const Module *module, uint64_t address);
