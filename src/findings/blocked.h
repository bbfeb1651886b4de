/* The sentences that the findings about waiting share. */
#pragma once

#include "findings/context.h"

/*
 * Appends as "60% of the time (31-84%) goes to load, db.c:9, via fread: blocked in read from
 * /data", and returns the span that it took as the example. `spans` must not be empty.
 */
ThreadSpan append_where_time_goes(FindingContext *context, GString *text, const SpanSet *spans);

/* For a stopped thread's sample: appends as "process 4312 is frozen by its cgroup". */
void append_stop(GString *text, const Sample *sample, pid_t pid);
/* Ends that sentence, and appends one on how to let the process go on. */
void append_how_to_resume(GString *text, const Sample *sample, pid_t pid);
