/* The text report's table of processes. */
#pragma once

#include "output/page.h"

/* Prints the busiest processes and any odd worker, if there are several processes. */
void print_processes(Page *page, const Report *report);
