/* Building a view. Private to this folder. */
#pragma once

#include "analysis/views.h"

/* Takes over `title`. */
View *view_new(const char *name, const char *subject, char *title);
void view_free(View *view);

/* The row for `key`, which it takes over. A new row has no label yet. */
ViewRow *view_row(View *view, char *key);

/* Adds the tally to the row's total, unless it was the last to be added, and to its self if asked.
 */
void row_count(ViewRow *row, const Tally *tally, bool is_self);

/* Sorts the rows by their totals, and drops those below `least_ns`. */
void view_finish(View *view, int64_t least_ns);

/* Callers, callees and branches with less time than this, which is 1% of all, are left out. */
int64_t least_row_ns(const Report *report);

/* The frame's file and line, or else its module; NULL if that would add nothing to its name. */
char *frame_place(const Frame *frame);

View *view_tree(const Report *report);
/* Adds two views to `views`. */
void view_callers_and_callees(const Report *report, GPtrArray *views);
