/* Makes the records of a recording that describe processes, as a profile's histories grow. */
#pragma once

#include <jansson.h>

#include "profile/profile.h"

typedef struct ProcessRecords ProcessRecords;

ProcessRecords *process_records_new(void);
void process_records_free(ProcessRecords *records);

/* Returns a new array of the records that have not been taken yet; all of them if `is_final`. */
json_t *process_records_take(ProcessRecords *records, const Profile *profile, bool is_final);

/* Removes from `profile` the processes that have ended, and whose records have all been taken. */
void process_records_drop_ended(ProcessRecords *records, Profile *profile);
