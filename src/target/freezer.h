/* The cgroup freezer, as used by `docker pause` and `systemctl freeze`. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Whether the thread's cgroup, of either version, is frozen. */
bool freezer_holds(pid_t tid);
