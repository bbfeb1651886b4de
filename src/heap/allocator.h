/* Whose malloc a process calls. */
#pragma once

#include "symbols/address_space.h"

/* One that takes the place of the C library's, or else that. Its module is NULL if none is named.
 */
Placement allocator_find(AddressSpace *space);

/* Where the module defines this function for others to call; 0 if it does not. */
uint64_t allocator_function(Placement allocator, const char *name);
