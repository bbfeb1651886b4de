/* The findings are the last section of the text report. */
#pragma once

#include "output/page.h"

/* Prints the numbered findings under a heading; nothing if there are none. */
void print_findings(Page *page, const Report *report);
