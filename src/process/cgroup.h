/* The CPU quota that a thread's cgroup sets, in version 1 or 2 of cgroups. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#define CGROUP_MOUNT "/sys/fs/cgroup"

typedef struct {
    char *directory; /* of the cgroup that has the quota; NULL if there is none */
    double cpus;
} CpuQuota;

/*
 * The lowest quota of the cgroup and its ancestors. `groups` is the text of /proc/PID/cgroup, and
 * `mount` is CGROUP_MOUNT. The caller frees the directory.
 */
CpuQuota cgroup_find_quota(const char *groups, const char *mount);

typedef struct {
    int64_t periods, throttled_periods; /* in which it wanted to run, and used up its quota */
} Throttling;

Throttling cgroup_read_throttling(const char *directory);
