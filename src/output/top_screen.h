/* These functions make the lines of text that top.c draws. They are private to it. */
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
    const Sample *sample; /* the thread's latest sample */
    Amount time;
} TopThread;

/* Returns a new array of the threads (TopThread) of the latest snapshot. */
GArray *top_list_threads(const Report *report, TopOrder order);

/* Returns the thread's row of the list, at most `width` columns wide. The caller frees it. */
char *top_thread_line(const Report *report, const TopThread *entry, unsigned width);
extern const char top_thread_heading[], top_function_heading[];

/* These return new arrays of lines: at most `count` rows of functions, and one thread's stack. */
GPtrArray *top_function_lines(const Report *report, TopOrder order, unsigned count, unsigned width);
GPtrArray *top_stack_lines(const Report *report, const TopThread *entry, unsigned width);

/* The lines above the lists: the verdict, the headline, the vitals and the busiest processes. */
GPtrArray *top_header_lines(const Report *report);
/* All the findings in full. */
GPtrArray *top_finding_lines(const Report *report, unsigned width);
