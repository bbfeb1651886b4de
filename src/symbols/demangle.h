/* Demangling turns a symbol's name in the ELF file into the name that the programmer wrote. */
#pragma once

#include <stdbool.h>

/* Whether `symbol` is a mangled C++ or Rust name. */
bool is_mangled(const char *symbol);

/*
 * Returns `symbol` demangled, and without a symbol version (@GLIBC_2.34), the suffix of a
 * compiler-made clone (.isra.0) or glibc's decorations (__GI_, _avx2). The caller frees the result.
 */
char *readable_name(const char *symbol);
