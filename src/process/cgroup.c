#include "process/cgroup.h"

#include <string.h>

#include "process/procfs.h"

/* 0 if the cgroup has no quota. */
static double read_quota(const char *directory)
{
    g_autofree char *both = procfs_read("%s/cpu.max", directory); /* "QUOTA PERIOD" or "max ..." */
    g_autofree char *quota = both ? NULL : procfs_read("%s/cpu.cfs_quota_us", directory);
    g_autofree char *period = quota ? procfs_read("%s/cpu.cfs_period_us", directory) : NULL;
    if (!both && !period)
        return 0;
    char *rest;
    double allowed = g_ascii_strtod(both ? both : quota, &rest);
    double length = g_ascii_strtod(both ? rest : period, NULL);
    return allowed > 0 && length > 0 ? allowed / length : 0;
}

/* A container may see its own cgroup at the mount, so directories that are missing are passed. */
static CpuQuota find_lowest(const char *mount, const char *path)
{
    CpuQuota lowest = {0};
    g_autofree char *directory = g_strconcat(mount, path, NULL);
    for (char *end = directory + strlen(directory); end;
         end = strrchr(directory + strlen(mount), '/')) {
        *end = '\0';
        double cpus = read_quota(directory);
        if (cpus > 0 && (!lowest.directory || cpus < lowest.cpus)) {
            g_free(lowest.directory);
            lowest = (CpuQuota){g_strdup(directory), cpus};
        }
    }
    return lowest;
}

CpuQuota cgroup_find_quota(const char *groups, const char *mount)
{
    g_auto(GStrv) lines = g_strsplit(groups, "\n", 0);
    CpuQuota quota = {0};
    for (char **line = lines; *line && !quota.directory; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3); /* "id:controllers:path" */
        /* The path of a cgroup outside our cgroup namespace has "/..", and leaves the mount. */
        if (g_strv_length(fields) < 3 || strstr(fields[2], "/.."))
            continue;
        g_auto(GStrv) controllers = g_strsplit(fields[1], ",", 0);
        g_autofree char *root = g_build_filename(mount, controllers[0] ? "cpu" : NULL, NULL);
        if (!controllers[0] || g_strv_contains((const char *const *)controllers, "cpu"))
            quota = find_lowest(root, fields[2]);
    }
    return quota;
}

static int64_t count_in(const char *text, const char *key)
{
    const char *found = text ? strstr(text, key) : NULL;
    return found ? g_ascii_strtoll(found + strlen(key), NULL, 10) : 0;
}

Throttling cgroup_read_throttling(const char *directory)
{
    g_autofree char *text = procfs_read("%s/cpu.stat", directory);
    return (Throttling){count_in(text, "nr_periods "), count_in(text, "nr_throttled ")};
}
