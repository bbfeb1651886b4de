/* How much more memory a cgroup lets its processes take, in version 1 or 2 of cgroups. */
#pragma once

#include <stdint.h>

/*
 * The least room in the cgroup and its ancestors; INT64_MAX if none has a limit. Cached files count
 * as room, and so does as much of `free_swap` as the cgroup may use. `groups` is the text of
 * /proc/PID/cgroup, and `mount` is CGROUP_MOUNT.
 */
int64_t memory_room(const char *groups, const char *mount, int64_t free_swap);
