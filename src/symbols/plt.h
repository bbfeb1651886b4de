/*
 * The procedure linkage table (PLT) holds the stubs through which one module calls another. The
 * stubs have no symbols, so these functions name them from the relocations of their GOT slots.
 */
#pragma once

#include "symbols/symbol_table.h"

/* Whether `address` is in .plt, .plt.sec, .plt.got or .iplt. */
bool plt_holds(const ElfFile *file, uint64_t address);

/* For an address that the PLT holds, returns a name such as "strcmp@plt". The caller frees it. */
char *plt_stub_name(const ElfFile *file, const SymbolTable *symbols, uint64_t address);

/*
 * Returns the symbol that the call before `return_address` names through the PLT or GOT, or
 * NULL. The file owns the name.
 */
const char *plt_callee_name(const ElfFile *file, uint64_t return_address);
/* The soname of the library that defines that symbol, if it has a version; otherwise NULL. */
const char *plt_callee_library(const ElfFile *file, uint64_t return_address);
