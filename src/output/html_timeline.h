/* The part of the page's data that is about time: the snapshots, their marks, and the vitals. */
#pragma once

#include <jansson.h>

#include "analysis/report.h"

/* Returns a new object with those members of the data. */
json_t *page_timeline_json(const Report *report);
