/* The half of a unit that -gsplit-dwarf leaves in a .dwo file. */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>

/*
 * `directory` is that of the file with the skeleton. Returns false if the other half is missing,
 * and then `missing` gets its name, which `skeleton`'s file owns.
 */
bool split_unit_find(Dwarf_Die *skeleton, const char *directory, Dwarf_Die *split,
                     const char **missing);
