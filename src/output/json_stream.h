/* Writes a large JSON document in pieces, so that it need not all be in memory. */
#pragma once

#include <jansson.h>
#include <stdio.h>

enum {
    JSON_VERSION = 1,
};

/*
 * Writes `prefix` and then `value`, and takes ownership of `value`. The output is ASCII only, so
 * that the target's text cannot control a terminal.
 */
static inline void json_write_after(FILE *file, const char *prefix, json_t *value)
{
    fputs(prefix, file);
    json_dumpf(value, file, JSON_ENCODE_ANY | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
    json_decref(value);
}
