/* Naming a lock that is in a global or static variable. */
#pragma once

#include "symbols/module.h"

/*
 * Returns the name of what is at `address`, as "cache.shards[2].lock", or as "cache+0x50" without
 * DWARF; NULL if no variable is there. A variable of `whole_size` bytes is taken to be the thing
 * itself, wherever in it the address is. The caller frees the name.
 */
char *variable_name(Module *module, uint64_t address, uint64_t whole_size);
