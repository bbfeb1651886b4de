/* From the linker's names to the ones that programmers write. */
#pragma once

#include <stdbool.h>

/* Whether `symbol` is a mangled C++ or Rust name. */
bool is_mangled(const char *symbol);

/*
 * Returns `symbol` demangled, and without its version, the suffix of a compiler-made copy or
 * glibc's internal decorations. The caller frees it.
 */
char *readable_name(const char *symbol);
