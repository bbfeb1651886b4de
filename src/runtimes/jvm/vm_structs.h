/*
 * HotSpot describes its own C++ structures in tables that libjvm.so exports as gHotSpotVM*, for the
 * Serviceability Agent. VmStructs is a copy of those tables.
 */
#pragma once

#include "runtimes/runtime.h"

typedef struct VmStructs VmStructs;

/* Returns NULL if the library exports no tables. They are empty until it has been initialized. */
VmStructs *vm_structs_read(const RuntimeHost *host, Placement library);
void vm_structs_free(VmStructs *structs);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(VmStructs, vm_structs_free)

/*
 * Sets `value` to the offset of "Type::field", to its address if it is static, or to the size of
 * "Type". `names` may list several, separated by spaces, of which the first that exists counts.
 */
bool vm_structs_find(const VmStructs *structs, const char *names, uint64_t *value);
