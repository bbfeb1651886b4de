/* The other ways to sum a report up: by line, thread or module, as a tree, and around a function.
 */
#pragma once

#include "analysis/report.h"

typedef struct ViewRow {
    char *label;
    char *place;    /* where it is, or more about it; may be NULL */
    unsigned depth; /* in a tree */
    Amount total, self, running;

    /* The rest is private to this folder. */
    const void *last_counted;
} ViewRow;

typedef struct {
    const char *name;    /* as in the JSON */
    const char *subject; /* what a row is, as the heading of its column */
    char *title;
    GPtrArray *rows;    /* ViewRow, in the order to show them */
    bool is_complete;   /* it has even the smallest rows */
    GHashTable *by_key; /* private */
} View;

/* Returns a new array of the views (View) that the report's options ask for. */
GPtrArray *report_views(const Report *report);
