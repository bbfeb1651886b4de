/* The goroutines of a snapshot, in the JSON document. */
#pragma once

#include <stdio.h>

#include "analysis/report.h"

/* Writes them as further members of the snapshot at that time, each after a comma. */
void json_write_coroutines(FILE *file, const Report *report, int64_t time_ns);
