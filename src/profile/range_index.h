/* Sorted address ranges, each with a value: for mappings, symbols and units alike. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* The first member of every element. */
typedef struct {
    uint64_t start, end;
} Range;

void range_index_sort(GArray *index);

/* The position after the last element that starts at or before `address`; 0 if there is none. */
unsigned range_index_after(const GArray *index, uint64_t address);

/* The element that holds `address` and starts last; NULL if there is none. */
void *range_index_find(const GArray *index, uint64_t address);
