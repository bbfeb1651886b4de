/* The records in which a recording keeps its Evidence. stackshot(5) describes them. */
#pragma once

#include <jansson.h>

#include "profile/evidence.h"

/* Returns a new array of records. */
json_t *evidence_records(const Evidence *evidence);

/* Adds a record to the profile's evidence. False if it is malformed; another tag is skipped. */
bool evidence_read_record(Profile *profile, const char *tag, json_t *record);
