/* The functions through which Mono allocates managed objects. */
#pragma once

#include "runtimes/mono/mono.h"

/* Each takes a vtable, and then a size in bytes or a number of elements or characters. */
typedef enum {
    MONO_ALLOCATES_OBJECT,
    MONO_ALLOCATES_ARRAY,
    MONO_ALLOCATES_STRING,
} MonoAllocator;

#define MONO_ALLOCATOR_COUNT (MONO_ALLOCATES_STRING + 1)

/* Whether `method` is the fast path that the JIT compiles for that kind of allocation. */
bool mono_is_allocator(const ManagedCode *method, MonoAllocator kind);
/*
 * Returns the address of the function that the runtime's C code tries first for each object; 0
 * without Mono's debug file. That function takes the arguments of MONO_ALLOCATES_OBJECT.
 */
uint64_t mono_native_allocator(const Mono *mono);
/* Returns the bytes of heap that a call with these two arguments allocates. */
uint64_t mono_allocation_size(const Mono *mono, MonoAllocator kind, uint64_t vtable,
                              uint64_t length);
