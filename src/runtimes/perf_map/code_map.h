/*
 * A CodeMap is a JIT's code by address, read from an untrusted perf map or jitdump file. A newer
 * entry replaces those that it overlaps, since a JIT reuses memory.
 */
#pragma once

#include "runtimes/runtime.h"

typedef struct {
    RuntimeHost *host;
    GTree *by_start;       /* ManagedCode */
    GArray *pending_lines; /* CodeLine, for the next JIT_CODE_LOAD record */
    uint64_t line_shift;   /* bytes to subtract from the addresses of lines */
    bool has_header;
    RuntimeKind runtime; /* the one that writes it, if that is known */
} CodeMap;

/* An empty map. `host` must outlive it. */
CodeMap code_map_new(RuntimeHost *host);
void code_map_clear(CodeMap *map);

/* NULL if no code is there. The host owns the result. */
ManagedCode *code_map_find(const CodeMap *map, uint64_t address);

/* These read the complete records at the start of the data, and return their size in bytes. */
size_t code_map_read_perf_map(CodeMap *map, Bytes text);
size_t code_map_read_jitdump(CodeMap *map, Bytes bytes);
