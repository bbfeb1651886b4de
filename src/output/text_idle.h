/* The idle threads in the text report, one line for each group. */
#pragma once

#include "output/page.h"

void print_idle_threads(Page *page, const Report *report);
