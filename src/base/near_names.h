/* Near names are what an error offers in place of a name that matched nothing. */
#pragma once

#include <glib.h>

/*
 * Returns the few of `names` (char) that are most like `wanted`, nearest first and joined by
 * commas; NULL if none is like it. The caller frees it.
 */
char *near_names(const char *wanted, const GPtrArray *names);
