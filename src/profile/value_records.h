/*
 * Makes the records of a recording that define its locations, stacks, waits and samples. Each value
 * is defined once, when it is first needed, and later records refer to it by its number.
 */
#pragma once

#include <jansson.h>

#include "profile/profile.h"

/* Appends `record` to `lines` as one line, and takes ownership of it. */
void record_append(GString *lines, json_t *record);

typedef struct ValueRecords ValueRecords;

/* The records are appended to `lines`, which must outlive the result. */
ValueRecords *value_records_new(GString *lines);
void value_records_free(ValueRecords *records);

/* These return the value's number, and first define it and its parts if need be. */
int value_records_location(ValueRecords *records, const Location *location);
int value_records_sample(ValueRecords *records, const Sample *sample);

/* These have the contracts of their namesakes in recorder.h. */
void value_records_name_location(ValueRecords *records, const Location *location,
                                 const Location *named);
void value_records_name_object(ValueRecords *records, const WaitObject *object, const char *name);
void value_records_update_names(ValueRecords *records);
void value_records_forget(ValueRecords *records, const void *value);
