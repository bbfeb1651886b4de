/*
 * A LaunchTree is every process that a launched program has started, even those that have left its
 * session or lost their parent. stackshot is their subreaper, so orphans become its children. A
 * process group would not do: a program can leave one, and only one can read the terminal.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

typedef struct LaunchTree LaunchTree;

/* Call it just before the launch: the children that stackshot has by then are not of the tree. */
LaunchTree *launch_tree_new(void);
void launch_tree_free(LaunchTree *tree);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LaunchTree, launch_tree_free)

/* Returns a new list of the processes (pid_t), parents first. The program leads, if it is there. */
GArray *launch_tree_list(const LaunchTree *tree);

/* Reaps the orphans that have ended, as init would, but not `program`. Call it often. */
void launch_tree_reap(pid_t program);

/*
 * Sends SIGTERM and SIGCONT to all, and SIGKILL to those that are left after `grace_ns`. It reaps
 * the program too. Returns a new list of the processes (pid_t) that even SIGKILL did not end.
 */
GArray *launch_tree_end(const LaunchTree *tree, int64_t grace_ns);
