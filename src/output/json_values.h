/* The JSON values that more than one file writes. Each function returns a new one. */
#pragma once

#include <jansson.h>

#include "analysis/report.h"

json_t *address_json(uint64_t address);
/* `address` is NULL if it is not known. */
json_t *frame_json(const Frame *frame, const uint64_t *address);
/* NULL if `wait` is. */
json_t *wait_json(const Wait *wait);
/* The report's caveats, as an array of strings. */
json_t *notes_json(const Report *report);
