/* The raw part of the text report. */
#pragma once

#include "output/page.h"

/* Prints the snapshots that the report shows. */
void print_snapshots(Page *page, const Report *report);

/* Prints a line for each group of idle threads. */
void print_idle_threads(Page *page, const Report *report);
