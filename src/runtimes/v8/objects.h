/* Reads V8's strings and arrays. All of these take any value, and fail on one of the wrong type. */
#pragma once

#include "runtimes/v8/v8.h"

/* An object's InstanceType; UINT32_MAX for anything else. */
uint32_t v8_type_of(const V8 *v8, uint64_t value);
bool v8_is_string(const V8 *v8, uint64_t value);
/* Whether it refers to where an object was, before the collector moved it. */
bool v8_has_moved(const V8 *v8, uint64_t value);

/* The element of a FixedArray or the like, as a strong reference; 0 if there is none. */
uint64_t v8_element(const V8 *v8, uint64_t array, int64_t index);
/* A new copy of the data at `offset` in a ByteArray or the like; empty on failure. */
GBytes *v8_byte_array(const V8 *v8, uint64_t array, uint32_t offset);

enum {
    V8_ARRAY_DATA = 16,
};

/* Where a string's characters are. `width` is 1 for Latin-1, 2 for UTF-16, and 0 on failure. */
typedef struct {
    uint64_t address;
    uint32_t length, width;
} V8Text;

/* Fails for a string that is still in pieces, which no compiled source is. */
V8Text v8_locate_text(const V8 *v8, uint64_t string);
/* The start of any string, as UTF-8; NULL on failure. The caller frees it. */
char *v8_string(const V8 *v8, uint64_t string);
