/*
 * Python's objects, as read through a Python's cache. Any address may be wrong, so each function
 * checks the object's type.
 */
#pragma once

#include "runtimes/python/python.h"

/* The name of the object's type, which the profile owns; "" if it is no object. */
const char *python_type_name(const Python *python, uint64_t object);
bool python_has_type(const Python *python, uint64_t object, const char *name);

/* The length of a string, a bytes object or a tuple, or of a code object's bytecode. */
uint64_t python_length(const Python *python, uint64_t object);

/* Up to `limit` characters of a str, in UTF-8, which the caller frees; NULL if it is no str. */
char *python_string(const Python *python, uint64_t object, size_t limit);

/* Gets an int whose magnitude fits in 64 bits. Returns false for any other object. */
bool python_integer(const Python *python, uint64_t object, uint64_t *magnitude, bool *is_negative);

/* An attribute that is stored in the instance itself; 0 if it has none of that name. */
uint64_t python_attribute(const Python *python, uint64_t object, const char *name);

/*
 * A number, string or None as Python would write it, or else <its type>; NULL if it is no object.
 * The caller frees it.
 */
char *python_value_text(const Python *python, uint64_t object);
