/* What the threads of Java's executors say about a process that waits. */
#pragma once

#include "findings/wait_graph.h"

/* Whether the process has idle executors, and the user's own code at most sleeps. */
bool java_pools_are_idle(const WaitProcess *process);

/* Whether the process has virtual threads, which are out of sight while they wait. */
bool java_has_virtual_threads(const WaitProcess *process);

/*
 * Returns a new array of the workers that wait for tasks which have not started, if no thread is
 * left that could start those. It is empty otherwise.
 */
GPtrArray *java_starved_workers(const WaitProcess *process);

/* Whether it is a thread that every JVM or V8 has, at rest. Naming it would tell nothing. */
bool node_is_vm_helper(const WaitNode *node);
