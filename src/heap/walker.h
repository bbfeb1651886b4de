/* What a heap walker must provide. A new one is one entry in heap.c. */
#pragma once

#include "heap/heap.h"
#include "heap/reader.h"
#include "runtimes/runtime.h"

/* Each function gets what `open` returned, and does what heap.h says. */
typedef struct {
    /* NULL with no error if the heap is not of this kind. */
    void *(*open)(Runtimes *runtimes, GError **error);
    void (*free)(void *walker);
    bool (*is_allocator_code)(const void *walker, uint64_t pc);
    WalkResult (*walk)(void *walker, Reader *reader, HeapVisitor visitor, Walk *walk);
    char *(*type_name)(const void *walker, uint64_t type);
} WalkerClass;

extern const WalkerClass sgen_walker, glibc_walker;

/* Sets the walk's fault to a corrupt `what` at `address`, and returns WALK_FAILED. */
WalkResult walk_fail(Walk *walk, const char *what, uint64_t address);
