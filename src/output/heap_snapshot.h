/* These are the text and JSON forms of a heap snapshot. */
#pragma once

#include <jansson.h>

#include "output/page.h"

/* Prints the table of the largest types, and the totals of used and free bytes. */
void print_heap_snapshot(Page *page, const Report *report);

/* Returns the whole JSON document. Takes ownership of `notes`. */
json_t *heap_snapshot_json(const Report *report, json_t *notes);
