/* A thread's frames as the interpreter links them, before their code is looked up. */
#pragma once

#include "runtimes/python/python.h"

typedef struct {
    uint64_t address, code, anchor;
    uint64_t instruction; /* an address from 3.11, and before that an index */
} Link;

/* Where a link's instruction is. */
typedef struct {
    uint64_t address;
    int64_t offset; /* in its bytecode; negative if the function has not begun */
    bool is_valid;
} Position;

/*
 * Starts the cache afresh by `plan`, and sets `links` (Link) to the task's frames, innermost first.
 * Returns false if they make no sense.
 */
bool python_read_links(Python *python, Task *task, const GArray *plan, GArray *links);

/*
 * In 3.11 and 3.12 the evaluator links in its cframe just before it sets the frame there. This
 * reads the frames outside that cframe, and returns false if there are none or in other versions.
 */
bool python_read_outer_links(const Python *python, Task *task, GArray *links);

Position python_link_position(const Python *python, const Link *link);
