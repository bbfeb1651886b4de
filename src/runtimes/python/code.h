/* A code object is a compiled function: its name, file, line table and parameters. */
#pragma once

#include "runtimes/python/python.h"

/* What tells a code object from a later one at the same address. */
typedef struct {
    uint64_t file, name, line_table; /* the addresses of those objects */
    uint64_t first_line;
} CodeIdentity;

typedef struct {
    CodeIdentity identity;
    const ManagedCode *function;
    GBytes *line_table;
    bool is_short_lived;     /* as a module's body is */
    bool has_replaced_other; /* other code was seen at its address, not long before */
    unsigned checks;
    int64_t read_at;
    int64_t checked_at;   /* when its contents were last compared with the process's */
    bool is_hidden;       /* the interpreter's own, which no traceback shows */
    bool is_thread_start; /* Thread._bootstrap */
    uint64_t checked_in;  /* the last read of a thread that has used it */
    GHashTable *lines;    /* by offset: those that have been looked up */
} CodeObject;

/* These make and free the Python's tables of code. */
void python_code_init(Python *python);
void python_code_clear(Python *python);

/* Returns NULL if there is no code object at `address`. The result lasts until the next call. */
CodeObject *python_code_at(Python *python, uint64_t address);

/* See python_line_at. This and python_code_at take what they cost from the Python's `work_left`. */
unsigned python_code_line(Python *python, CodeObject *code, int64_t offset);

/* Appends to `arguments` those of the frame at `depth`, whose variables start at `locals`. */
void python_code_read_arguments(const Python *python, uint64_t code, uint64_t locals,
                                unsigned depth, GArray *arguments);

/* The object in a frame's variable; 0 if it has none. */
uint64_t python_local(const Python *python, uint64_t locals, unsigned index);
