/* A MemoryDump is the memory of a dumped process, read from the segments of its core file. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t start, end;      /* must come first, to serve as a Range */
    uint64_t offset, present; /* where its bytes start in the file, and how many the file has */
    bool readable, executable;
} DumpSegment;

typedef struct {
    int fd;
    GArray *segments;      /* DumpSegment, by address */
    uint64_t missing_size; /* bytes that a truncated file lacks */
    bool by_signal;        /* the first thread got a fatal signal; false for a debugger's core */
    bool is_forked;        /* the process was forked, and has not called exec */
} MemoryDump;

/* Takes ownership of `fd`, which may be -1. The dump has no segments yet. */
MemoryDump *memory_dump_new(int fd);
void memory_dump_free(MemoryDump *dump);

/* Reads memory at `address`. Returns the number of bytes before the first that the file lacks. */
size_t memory_dump_read(const MemoryDump *dump, uint64_t address, void *buffer, size_t size);
