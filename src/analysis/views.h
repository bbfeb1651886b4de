/*
 * A View is a table that sums a report up in another way than by function: by line, thread, process
 * or module, as a call tree, or as the callers and callees of one function.
 */
#pragma once

#include "analysis/report.h"

typedef struct {
    char *label;
    char *place;    /* its file and line, module or other detail; may be NULL */
    unsigned depth; /* in a tree */
    Amount total, self, running;

    /* The rest is private to this folder. */
    const void *last_counted;
} ViewRow;

typedef struct {
    const char *name;    /* as in the JSON */
    const char *subject; /* what a row is, as the heading of its column */
    char *title;
    GPtrArray *rows;      /* ViewRow, in the order to show them */
    bool is_complete;     /* no row was dropped for being small */
    bool names_processes; /* or threads, so a label matters more than its place */
    GHashTable *by_key;   /* private */
} View;

/* Returns a new array of the views (View) that the report's options ask for. */
GPtrArray *report_views(const Report *report);
