/* Code by address, from a perf map or a jitdump file. The newest wins, as a JIT reuses memory. */
#pragma once

#include "runtimes/runtime.h"

typedef struct {
    RuntimeHost *host;
    GTree *by_start;       /* ManagedCode */
    GArray *pending_lines; /* CodeLine, for the next code of a jitdump file */
    uint64_t line_shift;
    bool has_header;
} CodeMap;

CodeMap code_map_new(RuntimeHost *host);
void code_map_clear(CodeMap *map);

/* NULL if no code is there. The host owns the result. */
ManagedCode *code_map_find(const CodeMap *map, uint64_t address);

/* These take the whole records at the start of `text`, and return how many bytes those were. */
size_t code_map_read_perf_map(CodeMap *map, Code text);
size_t code_map_read_jitdump(CodeMap *map, Code bytes);
