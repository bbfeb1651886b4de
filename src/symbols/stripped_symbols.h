/*
 * These functions list the symbols of a file that lacks a .symtab section, from
 * PT_DYNAMIC and from MiniDebugInfo.
 */
#pragma once

#include "symbols/elf_file.h"

/* `name` lasts only for the call. */
typedef void (*SymbolCallback)(const GElf_Sym *symbol, const char *name, void *data);

/* Lists DT_SYMTAB, which even a file with no section headers or a copy from a process has. */
void list_loaded_symbols(const ElfFile *file, SymbolCallback callback, void *data);

/* Lists MiniDebugInfo (.gnu_debugdata), the compressed table in Fedora's stripped files. */
void list_mini_debug_symbols(const ElfFile *file, SymbolCallback callback, void *data);
