/* The headline is a report's first line, which says what was sampled. */
#pragma once

#include "analysis/report.h"

/* Returns the headline, with no newline. The caller frees it. */
char *report_headline(const Report *report);
