/* Finding a systemd unit, in a folder that is laid out like /sys/fs/cgroup; and near names. */
#include "base/near_names.h"
#include "process/cgroup_tree.h"
#include "support/suites.h"

static const char *const cgroups[] = {
    "system.slice/nginx.service",
    "system.slice/_cpu.service",
    "system.slice/system-postgresql.slice/postgresql@15-main.service",
    "system.slice/docker-1f.scope/system.slice/redis.service",
    "user.slice/user-1.slice/user@1.service/app.slice/nginx.service",
    "user.slice/user-1.slice/user@1.service/app.slice/mine.service",
    "user.slice/user-1.slice/user@1.service/app.slice/dbus.service",
    "user.slice/user-2.slice/user@2.service/app.slice/dbus.service",
};

static const char *const hierarchies[] = {"", "unified", "systemd"};

static Scratch *lay_out(const char *hierarchy)
{
    Scratch *mount = scratch_new();
    for (size_t i = 0; i < G_N_ELEMENTS(cgroups); i++) {
        g_autofree char *directory = g_build_filename(mount, hierarchy, cgroups[i], NULL);
        g_autofree char *path = g_build_filename(directory, "cgroup.procs", NULL);
        g_mkdir_with_parents(directory, 0700);
        ck_assert(g_file_set_contents(path, "12\n13\n", -1, NULL));
    }
    return mount;
}

/* Each is a unit, and a part of its directory or of the error. */
static const char *const searches[][2] = {
    {"nginx", "system.slice/nginx.service"},
    {"nginx.service", "system.slice/nginx.service"},
    {"cpu", "/_cpu.service"},
    {"postgresql@15-main", "/postgresql@15-main.service"},
    {"docker-1f.scope", "/docker-1f.scope"},
    {"mine", "app.slice/mine.service"},
    {"dbus", "2 users have a unit dbus.service"},
    {"redis", "the unit redis.service has no processes"},
    {"postgresql", ", postgresql@15-main"},
    {"ngnix", "Near names: nginx"},
};

TEST_EACH(a_unit_is_found_in_each_layout_but_not_inside_a_container, G_N_ELEMENTS(hierarchies))
{
    g_autoptr(Scratch) mount = lay_out(hierarchies[_i]);
    for (size_t i = 0; i < G_N_ELEMENTS(searches); i++) {
        g_autoptr(GError) error = NULL;
        g_autofree char *directory = cgroup_find_unit(searches[i][0], mount, &error);
        const char *answer = directory ? directory : error->message;
        assert_contains(answer, searches[i][1]);
    }
    g_autofree char *by_path = cgroup_find("/system.slice/nginx.service", mount, NULL);
    ck_assert(g_str_has_prefix(by_path, mount));
}

TEST(near_names_come_once_each_and_nearest_first)
{
    static const char *const known[] = {"sh", "radis", "redis-server", "bash", "redis-server"};
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (size_t i = 0; i < G_N_ELEMENTS(known); i++)
        g_ptr_array_add(names, (void *)known[i]);
    g_autofree char *near = near_names("Redis", names);
    ck_assert_str_eq(near, "redis-server, radis");
    g_autofree char *long_name = g_strnfill(1000, 'x');
    ck_assert_ptr_null(near_names(long_name, names));
    ck_assert_ptr_null(near_names("xy", names));
}
