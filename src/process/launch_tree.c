#include "process/launch_tree.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/pids.h"
#include "process/listing.h"
#include "process/procfs.h"

/* A large process takes a while to free its memory. One in an uninterruptible sleep never ends. */
#define KILL_WAIT_NS (5 * NS_PER_SECOND)

enum {
    POLL_US = 10000,
};

struct LaunchTree {
    GArray *strangers; /* the descendants from before the launch, such as a shell's >(tee log) */
};

static GArray *list_own_descendants(void)
{
    GArray *pids = pids_new();
    g_array_append_vals(pids, &(pid_t){getpid()}, 1);
    listing_add_descendants(pids);
    return g_array_remove_index(pids, 0);
}

LaunchTree *launch_tree_new(void)
{
    LaunchTree *tree = g_new(LaunchTree, 1);
    tree->strangers = list_own_descendants();
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    return tree;
}

void launch_tree_free(LaunchTree *tree)
{
    prctl(PR_SET_CHILD_SUBREAPER, 0);
    g_array_unref(tree->strangers);
    g_free(tree);
}

GArray *launch_tree_list(const LaunchTree *tree)
{
    g_autoptr(GArray) all = list_own_descendants();
    GArray *pids = pids_new();
    for (unsigned i = 0; i < all->len; i++) {
        pid_t pid = g_array_index(all, pid_t, i);
        ProcStat stat;
        if (procfs_read_stat(pid, &stat) && stat.parent == getpid() &&
            !pids_contain(tree->strangers, pid))
            g_array_append_val(pids, pid);
    }
    listing_sort_by_age(pids);
    listing_add_descendants(pids);
    return pids;
}

/* A plain wait would also take the stops and exits that the tracer thread is waiting for. */
void launch_tree_reap(pid_t program)
{
    for (;;) {
        siginfo_t info = {0};
        if (waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT | __WNOTHREAD) < 0 ||
            !info.si_pid || info.si_pid == program || info.si_code == CLD_TRAPPED)
            return;
        g_autofree char *status = procfs_read("/proc/%d/status", info.si_pid);
        if (procfs_number(status, "TracerPid") || waitpid(info.si_pid, NULL, WNOHANG) <= 0)
            return;
    }
}

static void signal_all(const GArray *pids, int number)
{
    for (unsigned i = 0; i < pids->len; i++)
        kill(g_array_index(pids, pid_t, i), number);
}

/* Sends the signal, which may be 0, again and again, since the processes may still be forking. */
static void await_end(const LaunchTree *tree, int number, int64_t wait_ns)
{
    for (int64_t deadline = clock_now() + wait_ns; clock_now() < deadline; g_usleep(POLL_US)) {
        launch_tree_reap(0);
        g_autoptr(GArray) pids = launch_tree_list(tree);
        if (pids->len == 0)
            return;
        signal_all(pids, number);
    }
}

GArray *launch_tree_end(const LaunchTree *tree, int64_t grace_ns)
{
    g_autoptr(GArray) pids = launch_tree_list(tree);
    signal_all(pids, SIGTERM);
    signal_all(pids, SIGCONT); /* a stopped process cannot handle SIGTERM */
    await_end(tree, 0, grace_ns);
    await_end(tree, SIGKILL, KILL_WAIT_NS);
    return launch_tree_list(tree);
}
