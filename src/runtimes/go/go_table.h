/*
 * A GoTable reads the pclntab of a program built by Go 1.18 or later: the table of function names
 * and lines that Go keeps for its own tracebacks, even in a stripped program. It is untrusted.
 */
#pragma once

#include "runtimes/runtime.h"

typedef struct GoTable GoTable;

/* Whether the header is that of a known version, for pointers of `word_size` bytes. */
bool go_table_is_supported(Bytes table, unsigned word_size);

/* The offset in a supported table of its function names, which the runtime also points to. */
uint64_t go_table_names_offset(Bytes table);
/* Whether it is from Go 1.20 or later. */
bool go_table_is_from_1_20(Bytes table);

/*
 * `table` must be supported, and `text_start` is where Go's code starts in the process.
 * `function_data` has the trees of inlined calls, and may be empty. The host, the bytes and the
 * program's `path` must outlive the result.
 */
GoTable *go_table_new(RuntimeHost *host, Bytes table, Bytes function_data, const char *path,
                      uint64_t text_start);
void go_table_free(GoTable *go);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GoTable, go_table_free)

/* The function at `address`, which the host owns; NULL if the table has none there. */
ManagedCode *go_table_find(GoTable *go, uint64_t address);
/* Searches the whole table for the function with this name; empty if there is none. */
Range go_table_look_up(const GoTable *go, const char *name);

typedef struct {
    int32_t bytes;  /* by which sp is lower than at the function's entry; negative if unknown */
    bool writes_sp; /* the function also sets sp in ways that `bytes` does not count */
} GoFrameSize;

GoFrameSize go_table_frame_size(const GoTable *go, uint64_t address);
