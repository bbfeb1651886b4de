/* A Numbering gives interned values their numbers in a recording, in the order of writing. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    GHashTable *numbers; /* each value's number plus 1 */
    GPtrArray *values;   /* by number; NULL unless they are listed */
    int count;
} Numbering;

Numbering numbering_new(bool lists_values);
void numbering_clear(Numbering *numbering);

/* Returns the value's number, or -1 if it has none yet. */
int numbering_find(const Numbering *numbering, const void *value);
/* Gives the value the next number, and returns that. */
int numbering_add(Numbering *numbering, const void *value);
/* For a value that is not listed, and is about to be freed. Its number is not used again. */
void numbering_forget(Numbering *numbering, const void *value);
