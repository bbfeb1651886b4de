/* The full name of the function that a DWARF entry describes. */
#pragma once

#include <elfutils/libdw.h>

/*
 * `die` is a function or an inlined call. Returns NULL if it has no name, and otherwise one with
 * its namespaces and classes, which the caller frees.
 */
char *die_function_name(Dwarf_Die *die);

/* A string attribute of `die`, or of the entry that it is an instance of; NULL if absent. */
const char *die_string(Dwarf_Die *die, unsigned attribute);
/* The same for a number; 0 if absent. */
Dwarf_Word die_number(Dwarf_Die *die, unsigned attribute);
