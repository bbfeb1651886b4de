/*
 * The tree of cgroups, in version 1 or 2: where a cgroup or a systemd unit is in it, and which
 * processes are there. systemd itself is not asked, as it may be what hangs.
 */
#pragma once

#include <glib.h>

/*
 * These return the cgroup's directory, which the caller frees; or NULL, with an error. `mount` is
 * CGROUP_MOUNT. A `path` is a directory, or a path as /proc/PID/cgroup shows it. A `unit` with no
 * type is a service.
 */
char *cgroup_find(const char *path, const char *mount, GError **error);
char *cgroup_find_unit(const char *unit, const char *mount, GError **error);

/* Appends to `pids` (pid_t) the processes of the cgroup and of all the cgroups below it. */
void cgroup_add_members(const char *directory, GArray *pids);
