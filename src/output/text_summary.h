/* The call summary is the text report's table of time by function. */
#pragma once

#include "output/page.h"

/* Prints the call summary, or the views that the options ask for in its place. */
void print_summary(Page *page, const Report *report);
