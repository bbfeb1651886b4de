/* Detection of the cgroup freezer, which `docker pause` and `systemctl freeze` use. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Whether the thread's cgroup, v1 or v2, is frozen. */
bool freezer_is_frozen(pid_t tid);
