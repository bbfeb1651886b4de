/* These are the text and JSON forms of a Difference, for a Format's `write_difference`. */
#pragma once

#include "output/format.h"

void write_text_difference(const Difference *difference, Style style, FILE *file);
void write_json_difference(const Difference *difference, Style style, FILE *file);
