/* What the kinds of wait share. Private to this folder. */
#pragma once

#include "target/budget.h"
#include "target/openers.h"
#include "target/sockets.h"
#include "waits/recent.h"
#include "waits/waits.h"

struct Waits {
    Profile *profile;
    const Target *target;
    Openers *openers;
    Sockets *sockets;
    GHashTable *rules;         /* by system call */
    GHashTable *futex_uses;    /* FutexUse, by Stack */
    GHashTable *glibcs;        /* Glibc, by Module */
    GHashTable *last_links;    /* what each "pid:fd" was when last seen */
    GHashTable *futex_objects; /* the set of those (WaitObject) whose name has been sought */
    GArray *variables;         /* LockVariable */
    Recent holders, digests;   /* the results of slow look-ups */
    Budget update_budget, digest_budget;
};
