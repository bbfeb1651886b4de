/* PageTables number the functions, frames, stacks and samples that the page's data refers to. */
#pragma once

#include <jansson.h>

#include "profile/profile.h"

typedef struct PageTables PageTables;

PageTables *page_tables_new(void);
/* Frees the tables, and returns a new object with their lists. */
json_t *page_tables_finish(PageTables *tables);

/* These return an index into a list, and add the entry if it is new. */
unsigned page_function_number(PageTables *tables, const Frame *frame);
/* `pid` is that of a process that has the sample. */
unsigned page_sample_number(PageTables *tables, const Sample *sample, pid_t pid);
