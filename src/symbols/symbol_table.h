/* A SymbolTable holds a module's ELF symbols, sorted by address, as libdw's lookup is linear. */
#pragma once

#include "base/range_index.h"
#include "symbols/elf_file.h"

typedef struct {
    Range range; /* empty if the symbol has no size */
    const char *name;
    bool is_local;
    bool is_indirect; /* STT_GNU_IFUNC: its code is the resolver, not the implementation */
} Symbol;

typedef struct SymbolTable SymbolTable;

typedef enum {
    FUNCTION_SYMBOLS,
    VARIABLE_SYMBOLS,
} SymbolKind;

/* Indexes `files`, a NULL-terminated list that must outlive the table. */
SymbolTable *symbol_table_new(const ElfFile *const *files, SymbolKind kind);
void symbol_table_free(SymbolTable *table);

/*
 * Returns the symbol that contains `address`, or NULL. Of several aliases, it returns the one
 * that a programmer would use.
 */
const Symbol *symbol_table_find(const SymbolTable *table, uint64_t address);
/* The same for those that start exactly at `address`, with or without a size. */
const Symbol *symbol_table_find_start(const SymbolTable *table, uint64_t address);
/* Finds a symbol by its name without a version, in linear time. Returns NULL if there is none. */
const Symbol *symbol_table_find_name(const SymbolTable *table, const char *name);
/* All the symbols (Symbol), sorted by address. */
const GArray *symbol_table_list(const SymbolTable *table);
