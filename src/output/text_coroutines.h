/* The part of the text report that lists the goroutines. */
#pragma once

#include "output/page.h"

/* Prints the groups of each Go process, as they were at the end. */
void print_coroutines(Page *page, const Report *report);
