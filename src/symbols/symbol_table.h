/* ELF symbols, sorted by address. libdw's own look-up is linear. */
#pragma once

#include "profile/range_index.h"
#include "symbols/elf_file.h"

typedef struct {
    Range range; /* empty if the symbol has no size */
    const char *name;
    bool is_local;
    bool is_indirect; /* an ifunc: its code only picks the function that does the work */
} Symbol;

typedef struct SymbolTable SymbolTable;

typedef enum {
    FUNCTION_SYMBOLS,
    VARIABLE_SYMBOLS,
} SymbolSort;

/* Indexes `files`, a NULL-terminated list that must outlive the table. */
SymbolTable *symbol_table_new(const ElfFile *const *files, SymbolSort sort);
void symbol_table_free(SymbolTable *table);

/* Of the symbols that hold `address`, returns the name that a programmer would use, or NULL. */
const Symbol *symbol_table_find(const SymbolTable *table, uint64_t address);
/* The same for those that start exactly at `address`, with or without a size. */
const Symbol *symbol_table_find_start(const SymbolTable *table, uint64_t address);
/* A linear search; NULL if there is none. */
const Symbol *symbol_table_find_name(const SymbolTable *table, const char *name);
/* All of them (Symbol), by address. */
const GArray *symbol_table_list(const SymbolTable *table);
