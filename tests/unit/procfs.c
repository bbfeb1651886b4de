/* What /proc says, and what a refusal means. */
#include "process/procfs.h"
#include "process/access.h"
#include "process/maps.h"
#include "support/suites.h"

TEST(a_thread_name_cannot_forge_its_state)
{
    ProcStat stat;
    ck_assert(procfs_parse_stat("7 (a) Z 1\n(b) S 1 7 7 0 -1 4194368 0", &stat));
    ck_assert_str_eq(stat.name, "a) Z 1\n(b");
    ck_assert_int_eq(stat.state, 'S');
    ck_assert_int_eq(stat.flags, 4194368);
    ck_assert(!procfs_parse_stat("7 (a) S 1", &stat));
    ck_assert(!procfs_parse_stat("7 (a) ", &stat));
}

TEST(stacks_are_told_from_other_memory)
{
    g_autoptr(MemoryMap) map =
        memory_map_parse(g_strdup("1000-2000 r-xp 00001000 fe:01 42     /opt/my app (deleted)\n"
                                  "2000-8000 rw-p 00000000 00:00 0      [heap]\n"
                                  "9000-a000 ---p 00000000 00:00 0 \n"
                                  "a000-c000 rw-p 00000000 00:00 0 \n"
                                  "f000-f800 rw-p 00000000 00:00 0      [stack]\n"));
    ck_assert_str_eq(memory_map_find(map, 0x1fff)->path, "/opt/my app (deleted)");
    ck_assert_int_eq(memory_map_find(map, 0x1000)->inode, 42);
    ck_assert_ptr_null(memory_map_find(map, 0x8000));
    ck_assert_int_eq(memory_map_stack_top(map, 0x3000), 0);
    ck_assert_int_eq(memory_map_stack_top(map, 0xb000), 0xc000);
    ck_assert_int_eq(memory_map_stack_top(map, 0xe000), 0xf800);
}

static const struct {
    Refusal refusal;
    const char *cause, *remedy;
} refusals[] = {
    {{.yama_scope = 1, .target_is_dumpable = true}, "ptrace_scope is 1", "stackshot run"},
    {{.yama_scope = 2, .target_is_dumpable = true}, "ptrace_scope is 2", "ptrace_scope=0"},
    {{.yama_scope = 3, .has_cap_sys_ptrace = true}, "ptrace_scope is 3", "reboot"},
    {{.yama_scope = 1, .owner = "redis"}, "another user, redis", "sudo stackshot"},
    {{.yama_scope = 1}, "setuid", "sudo stackshot"},
    {{.is_root = true, .in_container = true}, "lacks CAP_SYS_PTRACE", "--cap-add=SYS_PTRACE"},
    {{.ptrace_is_filtered = true, .in_container = true}, "seccomp", "--cap-add=SYS_PTRACE"},
    {{.has_cap_sys_ptrace = true}, "security module", "dmesg"},
};

TEST_EACH(a_refusal_names_its_cause_and_remedy, G_N_ELEMENTS(refusals))
{
    g_autofree char *message = refusal_explain(&refusals[_i].refusal);
    g_auto(GStrv) parts = g_strsplit(message, "\n", 2);
    assert_contains(parts[0], refusals[_i].cause);
    assert_contains(parts[1], refusals[_i].remedy);
}

TEST(the_flag_of_an_io_worker_meant_a_virtual_cpu_in_older_kernels)
{
    ck_assert(!procfs_is_kernel_worker(TASK_FLAG_IO_WORKER, "5.4.0-150-generic"));
    ck_assert(!procfs_is_kernel_worker(TASK_FLAG_IO_WORKER, "4.18.0-553.el8_10.x86_64"));
    ck_assert(procfs_is_kernel_worker(TASK_FLAG_IO_WORKER, "5.12.0"));
    ck_assert(procfs_is_kernel_worker(TASK_FLAG_USER_WORKER, "10.1.0"));
    ck_assert(!procfs_is_kernel_worker(TASK_FLAG_FORKED_WITHOUT_EXEC, "6.1.0"));
}
