/* Quotas, read from a folder that is laid out like /sys/fs/cgroup. */
#include "process/cgroup.h"
#include "support/suites.h"

static void put_file(const Scratch *mount, const char *path, const char *text)
{
    g_autofree char *full = g_build_filename(mount, path, NULL);
    g_autofree char *directory = g_path_get_dirname(full);
    g_mkdir_with_parents(directory, 0700);
    ck_assert(g_file_set_contents(full, text, -1, NULL));
}

static double quota_of(const char *groups, const Scratch *mount)
{
    CpuQuota quota = cgroup_find_quota(groups, mount);
    g_free(quota.directory);
    return quota.cpus;
}

TEST(the_lowest_quota_of_a_cgroup_and_its_ancestors_counts)
{
    g_autoptr(Scratch) mount = scratch_new();
    put_file(mount, "pod/cpu.max", "50000 100000\n");
    put_file(mount, "pod/cpu.stat",
             "usage_usec 9\nnr_periods 40\nnr_throttled 30\nthrottled_usec 7\n");
    put_file(mount, "pod/app/cpu.max", "200000 100000\n");
    put_file(mount, "free/cpu.max", "max 100000\n");
    CpuQuota quota = cgroup_find_quota("0::/pod/app\n", mount);
    ck_assert_double_eq(quota.cpus, 0.5);
    ck_assert_int_eq(cgroup_read_throttling(quota.directory).periods, 40);
    ck_assert_int_eq(cgroup_read_throttling(quota.directory).throttled_periods, 30);
    g_free(quota.directory);
    ck_assert_double_eq(quota_of("0::/free\n", mount), 0);
    ck_assert_double_eq(quota_of("0::/../pod\n", mount), 0);
}

TEST(version_1_is_found_also_where_a_container_sees_only_its_own_cgroup)
{
    g_autoptr(Scratch) mount = scratch_new();
    put_file(mount, "cpu/cpu.cfs_quota_us", "150000\n");
    put_file(mount, "cpu/cpu.cfs_period_us", "100000\n");
    ck_assert_double_eq(quota_of("5:cpuset:/x\n4:cpu,cpuacct:/docker/abc\n0::/\n", mount), 1.5);
    ck_assert_double_eq(quota_of("5:cpuset:/x\n", mount), 0);
    put_file(mount, "cpu/cpu.cfs_quota_us", "-1\n");
    ck_assert_double_eq(quota_of("4:cpu:/\n", mount), 0);
}
