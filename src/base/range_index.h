/*
 * A range index is a GArray of structs that each begin with a Range, sorted by start address. It
 * finds the mapping, symbol or compilation unit that contains an address.
 */
#pragma once

#include <glib.h>
#include <stdint.h>

/* The first member of every element. `end` is exclusive. */
typedef struct {
    uint64_t start, end;
} Range;

/* Sorts by start address, which the look-ups below require. */
void range_index_sort(GArray *index);

/* The position after the last element that starts at or before `address`; 0 if there is none. */
unsigned range_index_after(const GArray *index, uint64_t address);

/* The element that contains `address`, or of several the last to start; NULL if there is none. */
void *range_index_find(const GArray *index, uint64_t address);
