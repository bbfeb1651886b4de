/* Whose malloc a process calls. */
#pragma once

#include "symbols/address_space.h"

/* The module that replaces the C library's malloc, or else that library. It may find neither. */
Placement allocator_find(AddressSpace *space);

/* Where the module defines this function for others to call; 0 if it does not. */
uint64_t allocator_function(Placement allocator, const char *name);
