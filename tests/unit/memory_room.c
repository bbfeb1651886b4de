/* The room under a cgroup's memory limit, in hierarchies that the test writes itself. */
#include "cli/memory_room.h"

#include "support/suites.h"

static const struct {
    const char *files, *groups;
    int64_t free_swap, room;
} cases[] = {
    {"echo max >a/b/memory.max", "0::/a/b\n", 0, INT64_MAX},
    {"echo 900 >a/b/memory.max; printf \"anon 100\\nfile 700\\n\" >a/b/memory.stat", "0::/a/b\n", 0,
     800},
    {"echo 900 >a/b/memory.max; echo 500 >a/memory.max", "0::/a/b\n", 0, 500},
    {"echo 900 >memory.max", "0::/outside\n", 50, 950},
    {"echo 900 >a/memory.max; echo 0 >a/memory.swap.max", "0::/a\n", 50, 900},
    {"echo 9223372036854771712 >memory/memory.limit_in_bytes", "4:memory:/\n", 0, INT64_MAX},
    {"cd memory; echo 900 >memory.limit_in_bytes; echo 920 >memory.memsw.limit_in_bytes; "
     "printf \"rss 1\\ntotal_rss 100\\n\" >memory.stat",
     "4:memory:/\n0::/\n", 50, 820},
};

TEST_EACH(room_is_the_least_that_any_ancestor_leaves, G_N_ELEMENTS(cases))
{
    g_autoptr(Scratch) mount = scratch_new();
    g_autoptr(Program) setup =
        program_run("env -C %s sh -ec 'mkdir -p a/b memory; %s'", mount, cases[_i].files);
    program_output(setup);
    ck_assert_int_eq(memory_room(cases[_i].groups, mount, cases[_i].free_swap), cases[_i].room);
}
