/* A Go is what stackshot knows of the Go runtime in one process. */
#pragma once

#include "runtimes/go/go_table.h"
#include "runtimes/go/layout.h"

typedef struct Go {
    RuntimeHost *host;
    Placement program;
    GoTable *table;
    GHashTable *places;     /* GoPlace, by places.c's key */
    GHashTable *lock_lines; /* held_locks.c's cache, by ManagedCode */
    GHashTable *lock_calls; /* the same, by a function's address; NULL until it is needed */
    GoLayout layout;        /* see go_has_layout */
    enum {
        LAYOUT_NOT_YET,
        LAYOUT_FOUND,
        LAYOUT_UNKNOWN,
    } layout_state;
    int64_t layout_tried_at;
} Go;

/* The process's Go runtime, as of the last runtimes_update; NULL if it has none. */
Go *go_of(const Runtimes *runtimes);

/*
 * Whether `layout` is filled in. It is not while the runtime is starting, and never for a version
 * of Go that is not known, which the profile then has a note about.
 */
bool go_has_layout(Go *go);

/* Reads the process's memory, or in a core its constants too. False unless all was read. */
bool go_read(const Go *go, uint64_t address, void *buffer, size_t size);
/* A 64-bit word; 0 if it is unreadable. */
uint64_t go_read_word(const Go *go, uint64_t address);

/* The machine code of a function, from the program's file. */
Bytes go_code(const Go *go, Range function);
