/* Symbols that are in no section of symbols. */
#pragma once

#include "symbols/elf_file.h"

/* `name` lasts only for the call. */
typedef void (*SymbolCallback)(const GElf_Sym *symbol, const char *name, void *data);

/* The loader's own table, which a file with no sections, or a copy from memory, still has. */
void list_loaded_symbols(const ElfFile *file, SymbolCallback callback, void *data);

/* Those of MiniDebugInfo, the compressed table that Fedora leaves in a stripped file. */
void list_mini_debug_symbols(const ElfFile *file, SymbolCallback callback, void *data);
