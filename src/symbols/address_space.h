/* From an address in a process to a module, and the address within it. */
#pragma once

#include "symbols/module.h"
#include "target/process.h"

/* Every module opened so far, by the file's identity. They outlive the processes. */
typedef struct ModuleSet ModuleSet;

/* `options` must outlive the result. */
ModuleSet *module_set_new(const SymbolOptions *options);
void module_set_free(ModuleSet *modules);

typedef struct {
    bool executable;
    Module *module; /* NULL for code that is in no file */
    uint64_t bias;  /* the process's addresses less the module's */
} Placement;

typedef struct AddressSpace AddressSpace;

/* `modules` and `process` must outlive the result. */
AddressSpace *address_space_new(ModuleSet *modules, Process *process);
void address_space_free(AddressSpace *space);

/* Opens the module on first use, and rereads the process's map if the address is new to it. */
Placement address_space_place(AddressSpace *space, uint64_t address);

/* Returns a new array with the Placement of each module that has code, by address. */
GArray *address_space_list_modules(AddressSpace *space);

/* Like address_space_place, for a variable. The heap, a stack and the like have no module. */
Placement address_space_place_data(AddressSpace *space, uint64_t address);

/* Code or constants from `address` on, as its file has them, for a core leaves those out. */
Code address_space_constants(AddressSpace *space, uint64_t address);
