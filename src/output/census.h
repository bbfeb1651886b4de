/* A census of a heap, in text and in JSON. */
#pragma once

#include <jansson.h>

#include "output/page.h"

void print_census(Page *page, const Report *report);

/* Returns the whole document. It takes over `notes`. */
json_t *census_json(const Report *report, json_t *notes);
