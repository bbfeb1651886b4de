/* The state and caches that all kinds of wait share. Private to this folder. */
#pragma once

#include "base/budget.h"
#include "waits/openers.h"
#include "waits/sockets.h"
#include "waits/wait_cache.h"
#include "waits/waits.h"

struct Waits {
    Profile *profile;
    const Target *target;
    Openers *openers;
    Sockets *sockets;
    GHashTable *rules;      /* Rule, by the system call's name */
    GHashTable *futex_uses; /* FutexUse, by Stack */

    GHashTable *last_links;            /* the last /proc/PID/fd link seen, by "pid:fd" */
    GHashTable *futex_objects;         /* each WaitObject whose name has been looked up */
    GArray *variables;                 /* LockVariable */
    WaitCache holders, poll_summaries; /* the results of slow look-ups */
    Budget update_budget, poll_summary_budget;
};
