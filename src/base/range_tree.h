/* A changing set of ranges that do not overlap. Each is a struct that begins with a Range. */
#pragma once

#include "base/range_index.h"

/* `free_element` may be NULL. */
GTree *range_tree_new(GDestroyNotify free_element);
/* The element that has `address`; NULL if none does. */
void *range_tree_find(GTree *tree, uint64_t address);
/* Adds the element, which must not be empty, in place of any that it overlaps. Returns it. */
void *range_tree_replace(GTree *tree, void *element);
