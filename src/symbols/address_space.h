/* An AddressSpace maps the addresses of one process to modules and to addresses within them. */
#pragma once

#include "process/process.h"
#include "symbols/module.h"

/* The modules opened so far, keyed by their files' identity. They outlive the processes. */
typedef struct ModuleSet ModuleSet;

/* `options` must outlive the result. */
ModuleSet *module_set_new(const SymbolOptions *options);
void module_set_free(ModuleSet *modules);
/* Uses the modules that `lender` has, to spare loading them twice. It must outlive `modules`. */
void module_set_borrow(ModuleSet *modules, const ModuleSet *lender);
/* A module whose file is named `soname`, or that and more of its version; NULL if none is open. */
const Module *module_set_find_library(const ModuleSet *modules, const char *soname);

typedef struct {
    bool executable;
    Module *module; /* NULL for code that is in no file */
    uint64_t bias;  /* the load bias: an address in the process minus that in the module */
} Placement;

typedef struct AddressSpace AddressSpace;

/* `modules` and `process` must outlive the result. */
AddressSpace *address_space_new(ModuleSet *modules, Process *process);
void address_space_free(AddressSpace *space);

/*
 * Finds the module of the code at `address`, and opens it on first use. Rereads the process's
 * memory map if the address is in no known executable mapping.
 */
Placement address_space_place(AddressSpace *space, uint64_t address);

/* Returns a new array with the Placement of each module that has code, by address. */
GArray *address_space_list_modules(AddressSpace *space);

/* Like address_space_place, for a variable. The heap, a stack and the like have no module. */
Placement address_space_place_data(AddressSpace *space, uint64_t address);

/*
 * Returns the read-only bytes from `address` on, taken from the module's file, since a core file
 * omits them. Empty if there are none.
 */
Bytes address_space_constants(AddressSpace *space, uint64_t address);
