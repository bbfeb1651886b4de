/*
 * A split unit is the part of a compilation unit that -gsplit-dwarf moves to a .dwo file. The
 * executable keeps only a skeleton unit.
 */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>

/*
 * Finds the split unit of `skeleton`, whose file is in `directory`. Returns false if it is missing;
 * `missing` then has the name of the .dwo file, which the caller must not free.
 */
bool split_unit_find(Dwarf_Die *skeleton, const char *directory, Dwarf_Die *split,
                     const char **missing);
