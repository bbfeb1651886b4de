#include "process/cgroup_tree.h"

#include <dirent.h>
#include <string.h>

#include "base/error.h"
#include "base/near_names.h"
#include "process/listing.h"
#include "process/procfs.h"

enum {
    MAX_CGROUPS = 20000, /* a service may make its own, without limit */
};

/* Where systemd keeps units: with version 2 alone, with both versions, and with version 1. */
static const char *const hierarchies[] = {"", "unified", "systemd"};

static bool is_cgroup(const char *directory)
{
    g_autofree char *path = g_build_filename(directory, "cgroup.procs", NULL);
    return g_file_test(path, G_FILE_TEST_IS_REGULAR);
}

static void add_subdirectories(GPtrArray *paths, const char *parent)
{
    DIR *directory = opendir(parent);
    if (!directory)
        return;
    for (const struct dirent *entry; paths->len < MAX_CGROUPS && (entry = readdir(directory));)
        if (entry->d_type == DT_DIR && !g_str_equal(entry->d_name, ".") &&
            !g_str_equal(entry->d_name, ".."))
            g_ptr_array_add(paths, g_build_filename(parent, entry->d_name, NULL));
    closedir(directory);
}

/* Returns `root` and the directories below it, level by level. NULL for `enters` enters all. */
static GPtrArray *list_tree(const char *root, bool (*enters)(const char *path))
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(paths, g_strdup(root));
    for (unsigned i = 0; i < paths->len; i++)
        if (i == 0 || !enters || enters(paths->pdata[i]))
            add_subdirectories(paths, paths->pdata[i]);
    return paths;
}

void cgroup_add_members(const char *directory, GArray *pids)
{
    g_autoptr(GPtrArray) cgroups = list_tree(directory, NULL);
    for (unsigned i = 0; i < cgroups->len; i++) {
        const char *cgroup = cgroups->pdata[i];
        g_autofree char *text = is_cgroup(cgroup) ? procfs_read("%s/cgroup.procs", cgroup) : NULL;
        if (text)
            procfs_parse_numbers(g_strdelimit(text, "\n", ' '), pids);
    }
}

static bool has_members(const char *directory)
{
    g_autoptr(GArray) pids = pids_new();
    cgroup_add_members(directory, pids);
    return pids->len > 0;
}

char *cgroup_find(const char *path, const char *mount, GError **error)
{
    if (is_cgroup(path))
        return g_strdup(path);
    for (size_t i = 0; i < G_N_ELEMENTS(hierarchies); i++) {
        g_autofree char *directory = g_build_filename(mount, hierarchies[i], path, NULL);
        if (is_cgroup(directory) && has_members(directory))
            return g_steal_pointer(&directory);
    }
    g_set_error(error, TARGET_ERROR, TARGET_ERROR_FAILED,
                "%s is not a cgroup with processes\nGive a directory under %s. To see which one a "
                "process is in: cat /proc/PID/cgroup",
                path, mount);
    return NULL;
}

static const char *last_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* Slices and users' managers hold units. The units inside a container are not this machine's. */
static bool holds_units(const char *path)
{
    return g_str_has_suffix(path, ".slice") || g_str_has_prefix(last_name(path), "user@");
}

static bool has_unit_type(const char *name)
{
    return g_regex_match_simple("\\.(service|scope|slice|socket|mount|swap)$", name, 0, 0);
}

/* Adds the directories of running units of that name to `found`, and other names to `others`. */
static void search_units(const char *root, const char *name, GPtrArray *found, GPtrArray *others)
{
    g_autoptr(GPtrArray) paths = list_tree(root, holds_units);
    for (unsigned i = 1; i < paths->len; i++) {
        const char *path = paths->pdata[i], *own = last_name(path);
        own += own[0] == '_'; /* systemd's escape for a name such as cpu.service */
        if (g_str_equal(own, name) && has_members(path))
            g_ptr_array_add(found, g_strdup(path));
        else if (!g_str_equal(own, name) && has_unit_type(own))
            g_ptr_array_add(others, g_str_has_suffix(own, ".service")
                                        ? g_strndup(own, strlen(own) - strlen(".service"))
                                        : g_strdup(own));
    }
}

static void set_no_such_unit(const char *name, const GPtrArray *others, GError **error)
{
    g_autofree char *stem = g_strndup(name, (size_t)(strrchr(name, '.') - name));
    g_autofree char *near = near_names(stem, others);
    const char *remedy = others->len ? "List those that do with: systemctl --state=running"
                                     : "No unit of systemd is visible here: try -p or --cgroup.";
    g_set_error(error, TARGET_ERROR, TARGET_ERROR_ENDED, "the unit %s has no processes\n%s%s", name,
                near ? "Near names: " : remedy, near ? near : "");
}

char *cgroup_find_unit(const char *unit, const char *mount, GError **error)
{
    g_autofree char *name = g_strconcat(unit, has_unit_type(unit) ? "" : ".service", NULL);
    g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) others = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < G_N_ELEMENTS(hierarchies) && found->len == 0; i++) {
        g_autofree char *root = g_build_filename(mount, hierarchies[i], NULL);
        search_units(root, name, found, others);
    }
    if (found->len == 0) {
        set_no_such_unit(name, others, error);
        return NULL;
    }
    /* The system's unit is nearer the root than a user's, and is the one that systemctl means. */
    if (found->len == 1 || !strstr(found->pdata[0], "/user@"))
        return g_strdup(found->pdata[0]);
    g_set_error(error, TARGET_ERROR, TARGET_ERROR_FAILED,
                "%u users have a unit %s\nChoose one, as with: --cgroup %s", found->len, name,
                (const char *)found->pdata[0]);
    return NULL;
}
