/* Caveats are the notes that a reader must see before trusting a report. */
#pragma once

#include "analysis/report.h"

/*
 * Returns a new array of sentences: the profile's own notes, what filters and call counts leave
 * out, how many stacks are incomplete or snapshots torn, whether an interpreter hides the program's
 * functions, and at most one hint on how to get symbols for the module that needs them most.
 */
GPtrArray *report_caveats(const Report *report);
