/* variable_name names a lock after the global or static variable that contains it. */
#pragma once

#include "symbols/module.h"

/*
 * Returns the name of the object at `address`, such as "cache.shards[2].lock", or "cache+0x50"
 * without DWARF; NULL if no variable is there. A variable of exactly `whole_size` bytes is assumed
 * to be the object itself, so its name gets no offset. The caller frees the name.
 */
char *variable_name(Module *module, uint64_t address, uint64_t whole_size);
