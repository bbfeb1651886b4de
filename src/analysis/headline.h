/* What was sampled, in one line. */
#pragma once

#include "analysis/report.h"

/* The caller frees it. */
char *report_headline(const Report *report);
