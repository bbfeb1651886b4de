/* The snapshots section of the text report shows the threads' stacks at a few instants. */
#pragma once

#include "output/page.h"

/* Prints the snapshots that the report shows. */
void print_snapshots(Page *page, const Report *report);
