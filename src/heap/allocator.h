/* Finding the module whose malloc a process calls. */
#pragma once

#include "symbols/address_space.h"

/* Returns the module that replaces libc's malloc, or else libc. Its `module` is NULL if neither. */
Placement allocator_find(AddressSpace *space);

/* Returns the address of the allocator's non-local function `name`; 0 if it has none. */
uint64_t allocator_function(Placement allocator, const char *name);
