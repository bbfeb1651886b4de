/* The call summary of the text report. */
#pragma once

#include "output/page.h"

void print_summary(Page *page, const Report *report);
