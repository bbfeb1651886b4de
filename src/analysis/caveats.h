/* What a reader must know before trusting a report. */
#pragma once

#include "analysis/report.h"

/*
 * Returns a new array of sentences: the profile's own notes, how many stacks are incomplete or
 * snapshots torn, and at most one hint on how to get the symbols that are missed most.
 */
GPtrArray *report_caveats(const Report *report);
