#include "process/freezer.h"

#include <string.h>

#include "process/procfs.h"

static const struct {
    const char *controllers; /* as in a line of /proc/PID/cgroup, "id:controllers:path" */
    const char *mount, *file, *frozen;
} freezers[] = {
    {"::", "/sys/fs/cgroup", "cgroup.events", "frozen 1"},
    {"::", "/sys/fs/cgroup/unified", "cgroup.events", "frozen 1"},
    {":freezer:", "/sys/fs/cgroup/freezer", "freezer.state", "FROZEN"},
};

bool freezer_is_frozen(pid_t tid)
{
    g_autofree char *groups = procfs_read("/proc/%d/cgroup", tid);
    for (size_t i = 0; groups && i < G_N_ELEMENTS(freezers); i++) {
        const char *path = strstr(groups, freezers[i].controllers);
        /* The path of a cgroup outside our cgroup namespace has "/..", and leaves the mount. */
        if (!path || strstr(path, "/.."))
            continue;
        path += strlen(freezers[i].controllers);
        g_autofree char *state = procfs_read("%s%.*s/%s", freezers[i].mount,
                                             (int)strcspn(path, "\n"), path, freezers[i].file);
        if (state && strstr(state, freezers[i].frozen))
            return true;
    }
    return false;
}
