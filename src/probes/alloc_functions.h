/*
 * Alloc functions are those through which a process gets memory, such as malloc. This finds them,
 * and reads the size that a call asks for.
 */
#pragma once

#include "perf/breakpoint_sampler.h"
#include "runtimes/mono/allocators.h"
#include "unwind/unwinder.h"

enum {
    MAX_ALLOC_FUNCTIONS = 12,
};

typedef enum {
    TAKES_SIZE,
    TAKES_COUNT_AND_SIZE,
    TAKES_SIZE_SECOND,
    TAKES_SIZE_THIRD,
    TAKES_VTABLE, /* plus a MonoAllocator */
} AllocSignature;

typedef struct {
    Range code;
    uint64_t second_instruction; /* 0 if unknown */
    AllocSignature signature;
} AllocFunction;

typedef struct {
    unsigned count;
    AllocFunction list[MAX_ALLOC_FUNCTIONS];
    const Mono *mono;            /* NULL unless they are Mono's allocators */
    bool lacks_native_allocator; /* mono_native_allocator needs a debug file */
    bool may_grow;               /* more may be loaded or compiled later */
} AllocFunctions;

/* Returns Mono's allocators if the process has Mono, or else malloc's family. There may be none. */
AllocFunctions alloc_functions_find(const ProcessCode *code);

/* Returns the bytes that a call of `function` asks for. `vtable` gets a managed object's, or 0. */
uint64_t alloc_function_read_size(const AllocFunctions *functions, const AllocFunction *function,
                                  const Arch *arch, const BreakpointSample *event,
                                  uint64_t *vtable);

/* Whether `address` is in the code of one of the functions. */
bool alloc_functions_contain(const AllocFunctions *functions, uint64_t address);
