/* The stubs through which one module calls another. They have no symbols of their own. */
#pragma once

#include "symbols/symbol_table.h"

/* Whether `address` is in one of the file's sections of stubs. */
bool plt_holds(const ElfFile *file, uint64_t address);

/* For an address that the PLT holds, returns a name such as "strcmp@plt". The caller frees it. */
char *plt_stub_name(const ElfFile *file, const SymbolTable *symbols, uint64_t address);

/* The function of another module that the call before `return_address` asks for; or NULL. */
const char *plt_callee_name(const ElfFile *file, uint64_t return_address);
