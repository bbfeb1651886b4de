/*
 * A DIE is a DWARF debugging information entry. These functions read its attributes, and build the
 * qualified name of the function that it describes.
 */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>

/*
 * Returns the name of a function or an inlined call, with its namespaces and classes, which the
 * caller frees. Returns NULL if `die` has no name.
 */
char *die_function_name(Dwarf_Die *die);

/* Returns a string attribute, following DW_AT_abstract_origin and DW_AT_specification; or NULL. */
const char *die_string(Dwarf_Die *die, unsigned attribute);
/* The same for a number; 0 if absent. */
Dwarf_Word die_number(Dwarf_Die *die, unsigned attribute);
/* The same for a reference to another entry; false if absent. */
bool die_follow(Dwarf_Die *die, unsigned attribute, Dwarf_Die *result);
/* Finds the DW_AT_type of `die`, without typedefs and qualifiers; false if it has none. */
bool die_plain_type(Dwarf_Die *die, Dwarf_Die *type);
