/* The raw part of the text report. */
#pragma once

#include "output/page.h"

/* Prints the snapshots that the report shows. */
void print_snapshots(Page *page, const Report *report);
