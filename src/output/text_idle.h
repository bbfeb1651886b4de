/* The idle section of the text report lists the idle threads, one line for each group. */
#pragma once

#include "output/page.h"

/* Prints nothing if the report sets no thread apart as idle. */
void print_idle_threads(Page *page, const Report *report);
