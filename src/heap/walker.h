/* The interface of a heap walker, one for each allocator. To add one, list it in heap.c. */
#pragma once

#include "heap/heap.h"
#include "heap/reader.h"
#include "runtimes/runtime.h"

/* Each function gets what `open` returned, and does what its counterpart in heap.h does. */
typedef struct {
    /* Returns NULL with no error if the heap is not of this kind. */
    void *(*open)(Runtimes *runtimes, GError **error);
    void (*free)(void *walker);
    bool (*is_allocator_code)(const void *walker, uint64_t pc);
    WalkResult (*walk)(void *walker, Reader *reader, HeapVisitor visitor, Walk *walk);
    char *(*type_name)(const void *walker, uint64_t type);
} WalkerClass;

extern const WalkerClass sgen_walker, glibc_walker;

/* Sets `walk->failure` to say that `what`, at `address`, is corrupt. Returns WALK_FAILED. */
WalkResult walk_fail(Walk *walk, const char *what, uint64_t address);
