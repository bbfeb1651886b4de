/* Lists of this machine's processes: all of them, by name, and by descent. Each is of pid_t. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

/* Returns a new, empty list. */
GArray *pids_new(void);

/* Returns a new list of every process that /proc shows. */
GArray *listing_all(void);

/*
 * Appends the processes that ps(1) shows by that name, or whose executable has that name or path.
 * Returns false, with an error that offers near names, if no live process but ours has it.
 */
bool listing_add_named(const char *name, GArray *pids, GError **error);

/* Appends the descendants of `pids` that it lacks, parents first. Zombies are among them. */
void listing_add_descendants(GArray *pids);

/* Drops what has no stacks to show: zombies, kernel threads, and stackshot with its children. */
void listing_keep_live(GArray *pids);
/* Puts the oldest first, which is a service's main process. */
void listing_sort_by_age(GArray *pids);
