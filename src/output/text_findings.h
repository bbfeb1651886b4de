/* The findings, with which the text report ends. */
#pragma once

#include "output/page.h"

void print_findings(Page *page, const Report *report);
