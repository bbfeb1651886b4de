/*
 * A DebugInfo is an index of one file's DWARF, which maps addresses to functions,
 * inlined calls and source lines.
 *
 * It indexes the compilation units and walks their DIEs itself, because libdw's lookups need
 * .debug_aranges, which clang omits, and miss inlined calls inside namespaces.
 */
#pragma once

#include <elfutils/libdw.h>
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    char *function;   /* NULL if unknown */
    char *defined_in; /* the file of a static function; otherwise NULL */
    char *file;       /* NULL if unknown */
    unsigned line;    /* 0 if unknown */
} SourceCall;

/* Returns an empty array of SourceCall that frees their strings. */
GArray *source_calls_new(void);

typedef struct DebugInfo DebugInfo;

/* `dwarf`, whose file is in `directory`, must outlive the result. */
DebugInfo *debug_info_new(Dwarf *dwarf, const char *directory);
void debug_info_free(DebugInfo *info);

/*
 * Appends to `calls` the inlined calls at `address`, innermost first, then the function that
 * holds them. Appends nothing if the address is not covered.
 */
void debug_info_describe(DebugInfo *info, uint64_t address, GArray *calls);

/*
 * Finds the variable that starts at `address`. It loads a limited number of compilation units to
 * search, so it may miss a variable of a large program.
 */
bool debug_info_find_variable(DebugInfo *info, uint64_t address, Dwarf_Die *die);

/* Returns a new array (Dwarf_Die): the function at `address`, then its inlined calls inwards. */
GArray *debug_info_scopes(DebugInfo *info, uint64_t address);

/* The name of a .dwo file that was needed and not found; NULL if there was none. */
const char *debug_info_missing_split(const DebugInfo *info);

/* Finds the definition of the C struct called `name`, by a linear search. */
bool debug_info_find_structure(DebugInfo *info, const char *name, Dwarf_Die *die);
