/* These functions build the rows of a View. They are private to this folder. */
#pragma once

#include "analysis/views.h"

/* Takes ownership of `title`. */
View *view_new(const char *name, const char *subject, char *title);
void view_free(View *view);

/* Finds or adds the row for `key`, and takes ownership of `key`. A new row has no label yet. */
ViewRow *view_row(View *view, char *key);

/*
 * Adds the tally to the row's total, and to its self amount if `is_self`. Repeated calls with one
 * tally, as in a recursive stack, add to the total only once.
 */
void row_count(ViewRow *row, const Tally *tally, bool is_self);

/* Sorts the rows by their totals, and drops those below `min_weight`. */
void view_finish(View *view, int64_t min_weight);

/* 1% of the report's weight. Callers, callees and branches with less are left out. */
int64_t min_row_weight(const Report *report);

/* The frame's file and line, or else its module; NULL if that would add nothing to its name. */
char *frame_place(const Frame *frame);

/* Returns a new view for --tree. */
View *view_tree(const Report *report);
/*
 * Appends the callers view and the callees view; or one empty view if no sample has the function.
 */
void view_callers_and_callees(const Report *report, GPtrArray *views);
