/* The names and lines of V8's scripts. V8 keeps no table of lines, so they come from the source. */
#pragma once

#include "runtimes/v8/v8.h"

typedef struct {
    const char *file;    /* the profile's */
    int32_t first_line;  /* from 0 */
    GArray *line_starts; /* uint32_t, from the second line on; NULL if the source is unreadable */
} JsScript;

GHashTable *v8_scripts_new(void);

/* The Script `object`; NULL if it is none. It lasts until the next call. */
const JsScript *v8_script(V8 *v8, uint64_t object);
/* The line that has that offset; 0 if unknown. */
unsigned js_script_line(const JsScript *script, int64_t offset);
