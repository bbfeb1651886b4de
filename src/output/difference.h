/* What changed between two reports, as text and as JSON. */
#pragma once

#include "output/format.h"

void write_text_difference(const Difference *difference, Style style, FILE *file);
void write_json_difference(const Difference *difference, Style style, FILE *file);
