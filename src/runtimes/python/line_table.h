/* A code object's line table gives the source line of each of its instructions. */
#pragma once

#include "base/bytes.h"

/*
 * Returns the line of the instruction that is `offset` bytes into the bytecode, or 0 if it has
 * none. A negative offset means that the function has not begun. `minor` is the version of
 * CPython 3.
 */
unsigned python_line_at(unsigned minor, Bytes table, int32_t first_line, int64_t offset);
