/* The words for threads, places and waits that all formats share. The caller frees each result. */
#pragma once

#include "analysis/attribution.h"

/* As "4315 worker-2". */
char *thread_phrase(const Thread *thread, const Sample *sample);

/* As "load_config, src/config.c:88, via strlen". */
char *site_phrase(Site site);

/* As "mutex log_lock". The wait is for a lock. */
char *lock_phrase(const Wait *wait);

/* As "running", "waiting for mutex log_lock" or "blocked in write to pipe:[70]". */
char *activity_phrase(const Sample *sample);

/* As "4315", or "4400 cat, 4401 tee" for those that are not in process `pid`. */
char *holders_phrase(const Wait *wait, pid_t pid);

/* The activity and whom it waits for, as "waiting for mutex log_lock, held by 4315". */
char *situation_phrase(const Sample *sample, pid_t pid);
