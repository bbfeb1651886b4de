/* The attributes of a DWARF entry, and the full name of the function that one describes. */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>

/*
 * `die` is a function or an inlined call. Returns NULL if it has no name, and otherwise one with
 * its namespaces and classes, which the caller frees.
 */
char *die_function_name(Dwarf_Die *die);

/* A string attribute of `die`, or of the entry that it is an instance of; NULL if absent. */
const char *die_string(Dwarf_Die *die, unsigned attribute);
/* The same for a number; 0 if absent. */
Dwarf_Word die_number(Dwarf_Die *die, unsigned attribute);
/* The same for a reference to another entry; false if absent. */
bool die_follow(Dwarf_Die *die, unsigned attribute, Dwarf_Die *result);
/* Its type, without typedefs and qualifiers; false if it has none. */
bool die_plain_type(Dwarf_Die *die, Dwarf_Die *type);
