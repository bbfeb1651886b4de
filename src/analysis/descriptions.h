/*
 * Descriptions are the text for threads, call sites and waits that all formats share. The caller
 * frees each result.
 */
#pragma once

#include "analysis/attribution.h"

/* As "cc1 [src/a.c]", with the brief command line cut to `width`. `command` may be NULL. */
char *describe_with_command(const char *name, const CommandLine *command, unsigned width);

/* The sample's command line, unless the thread's own name tells it apart well enough. */
const CommandLine *telling_command(const Thread *thread, const Sample *sample);

/* As "4315 worker-2", or as "4400 cc1 [src/a.c]" among several processes. */
char *describe_thread(const Thread *thread, const Sample *sample);

/* As "load_config, src/config.c:88, via strlen". */
char *describe_site(Site site);

/* As "mutex log_lock". `wait` must be a wait for a lock. */
char *describe_lock(const Wait *wait);

/* The same for any wait on a futex, as "condition job_ready". */
char *describe_futex_object(const Wait *wait);

/* As "running", "waiting for mutex log_lock" or "blocked in write to pipe:[70]". */
char *describe_activity(const Sample *sample);

/* As "4315", or as "4400 cat, 4401 tee" for holders outside process `pid`. */
char *describe_holders(const Wait *wait, pid_t pid);

/* The activity and whom it waits for, as "waiting for mutex log_lock, held by 4315". */
char *describe_activity_and_holders(const Sample *sample, pid_t pid);
