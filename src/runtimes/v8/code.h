/* The machine code that V8 has compiled, which is on its heap. */
#pragma once

#include "runtimes/v8/v8.h"

typedef enum {
    JS_CODE_OTHER, /* a stub, or a copy of a builtin */
    JS_CODE_REGEXP,
    JS_CODE_BASELINE,
    JS_CODE_MAGLEV,
    JS_CODE_TURBOFAN,
} JsCodeKind;

typedef struct {
    Range range;
    JsCodeKind kind;
    uint64_t object, stream; /* its Code, and the object that holds its instructions */
    uint64_t data;           /* its DeoptimizationData, or for Sparkplug its bytecode */
    bool is_proved;          /* a frame of it has had the function that it is for */
    unsigned checked_in;     /* an epoch */
    GHashTable *sites;       /* the cache of sites.c */
} JsCode;

struct V8CodeCache *v8_code_cache_new(void);
void v8_code_cache_free(struct V8CodeCache *cache);

/* The code that has `address` in this epoch; NULL if none does. It lasts until the next call. */
JsCode *v8_code_at(V8 *v8, uint64_t address);
