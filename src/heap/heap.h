/*
 * A walk over the live objects of a process's heap, whichever allocator it has. An object's address
 * is valid only during the walk, since a garbage collector may move it. Its type is an opaque
 * number, which heap_type_name can name afterwards.
 */
#pragma once

#include "runtimes/runtimes.h"

typedef struct {
    void (*visit)(void *data, uint64_t address, uint64_t size, uint64_t type);
    void *data;
} HeapVisitor;

typedef enum {
    WALK_DONE,
    WALK_BUSY,   /* the allocator is in the middle of an update, so try again */
    WALK_FAILED, /* inconsistent: either in mid-update, or as `failure` says */
} WalkResult;

typedef struct {
    HeapSlack slack;
    char *failure;    /* a clause, a newline and the remedy */
    GPtrArray *notes; /* const char */
    bool is_last_try; /* so a small inconsistency gives a note, and not a failure */
} Walk;

typedef struct Heap Heap;

/* Returns NULL, with an error, if the allocator is unknown. `runtimes` must outlive the result. */
Heap *heap_open(Runtimes *runtimes, GError **error);
void heap_free(Heap *heap);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Heap, heap_free)

/* Whether a thread that is executing at `pc` may be changing the heap. */
bool heap_is_allocator_code(const Heap *heap, uint64_t pc);

/*
 * Visits each live object. No thread of the process may run meanwhile. Unless the
 * result is WALK_DONE, discard what was visited. The caller provides `walk->notes`,
 * and frees `walk->failure`.
 */
WalkResult heap_walk(Heap *heap, HeapVisitor visitor, Walk *walk);

/*
 * Returns the type's name, which may not be unique, or NULL if it is invalid. The caller frees it.
 */
char *heap_type_name(const Heap *heap, uint64_t type);
