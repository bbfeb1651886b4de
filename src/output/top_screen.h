/* The text of the live view's screens. Private to the live view. */
#pragma once

#include "analysis/report.h"

typedef enum {
    SORT_BY_ACTIVITY,
    SORT_BY_SELF,
    SORT_BY_NAME,
    SORT_COUNT,
} TopOrder;

typedef struct {
    const Thread *thread;
    const Sample *sample; /* its latest */
    double running;       /* its share of the time */
} TopThread;

/* Returns a new array of the threads (TopThread) of the latest snapshot. */
GArray *top_list_threads(const Report *report, TopOrder order);

/* The caller frees the line. */
char *top_thread_line(const Report *report, const TopThread *entry, unsigned width);
extern const char top_thread_heading[], top_function_heading[];

/* These return new arrays of lines. */
GPtrArray *top_function_lines(const Report *report, TopOrder order, unsigned count, unsigned width);
GPtrArray *top_stack_lines(const TopThread *entry, unsigned width);
