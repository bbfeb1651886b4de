#include "target/transfer.h"

#include <fcntl.h>

#include "target/process.h"

static bool would_wait_for_room(const Task *task)
{
    g_autofree char *info = procfs_read("/proc/%d/fdinfo/%d", task->tid, (int)task->call.args[0]);
    return info && !(g_ascii_strtoull(procfs_field(info, "flags"), NULL, 8) & O_NONBLOCK);
}

/* A short read from anything else is ordinary. */
static bool reads_endless_device(const Task *task)
{
    static const char *const devices[] = {"/dev/zero", "/dev/random", "/dev/urandom", NULL};
    g_autofree char *link = procfs_read_link("/proc/%d/fd/%d", task->tid, (int)task->call.args[0]);
    return link && g_strv_contains(devices, link);
}

bool transfer_was_cut_short(const Task *task)
{
    const char *name = task->process->arch->syscall_name(task->call.number);
    if (task->status != TASK_CAUGHT || !name || task->tracee.result <= 0)
        return false;
    uint64_t moved = (uint64_t)task->tracee.result;
    if (g_str_equal(name, "getrandom"))
        return moved < task->call.args[1];
    if (g_str_equal(name, "write") || g_str_equal(name, "sendto"))
        return moved < task->call.args[2] && would_wait_for_room(task);
    return g_str_equal(name, "read") && moved < task->call.args[2] && reads_endless_device(task);
}
