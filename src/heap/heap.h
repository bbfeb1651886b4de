/*
 * Listing the live objects of a heap. An address means nothing once the walk is over, since a
 * collector may move the object, and a type is only a number until then.
 */
#pragma once

#include "runtimes/runtimes.h"

typedef struct {
    void (*visit)(void *data, uint64_t address, uint64_t size, uint64_t type);
    void *data;
} HeapVisitor;

typedef enum {
    WALK_DONE,
    WALK_BUSY,   /* the allocator is in mid-update, so try again */
    WALK_FAILED, /* that may be why, or else the heap is as `fault` says */
} WalkResult;

typedef struct {
    HeapSlack slack;
    char *fault;      /* a clause, a newline and the remedy */
    GPtrArray *notes; /* const char */
    bool is_last;     /* no more will be tried, so a small doubt becomes a note */
} Walk;

typedef struct Heap Heap;

/* NULL, with an error, if no walker knows the process's allocator. `runtimes` must outlive it. */
Heap *heap_open(Runtimes *runtimes, GError **error);
void heap_free(Heap *heap);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Heap, heap_free)

/* Whether a thread that is there may be changing the heap. */
bool heap_is_allocator_code(const Heap *heap, uint64_t pc);

/*
 * The process must be still. Unless the result is WALK_DONE, what was visited is void. The caller
 * gives `walk` its array of notes, and frees its fault.
 */
WalkResult heap_walk(Heap *heap, HeapVisitor visitor, Walk *walk);

/* NULL if it turns out to be no type. Two may have one name. The caller frees it. */
char *heap_type_name(const Heap *heap, uint64_t type);
