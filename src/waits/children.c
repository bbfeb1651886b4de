#include "waits/children.h"

#include <linux/wait.h>

#include "waits/holders.h"

/* /proc/PID/task/TID/children lists only the children that one thread created. */
enum {
    MAX_PARENT_THREADS = 64,
    MAX_CHILDREN = 256,
};

static void append_children(const Task *task, GArray *pids)
{
    g_autofree char *text = procfs_read("/proc/%d/task/%d/children", task->process->pid, task->tid);
    if (text)
        procfs_parse_numbers(text, pids);
}

GArray *task_children(const Task *task)
{
    GArray *pids = g_array_new(false, false, sizeof(unsigned));
    const GPtrArray *tasks = task->process->tasks;
    append_children(task, pids);
    for (unsigned i = 0; i < MIN(tasks->len, (unsigned)MAX_PARENT_THREADS); i++)
        if (tasks->pdata[i] != task)
            append_children(tasks->pdata[i], pids);
    return pids;
}

/* A wait for the children whose `key` in /proc/PID/status is `id`, or for all if `key` is NULL. */
static Wait child_wait(Waits *waits, Task *task, const char *key, pid_t id)
{
    Wait wait = {.kind = WAIT_CHILD};
    unsigned depth = task->process->namespace_depth;
    if (depth == 0 && g_strcmp0(key, "NSpid") == 0) {
        holders_add_process(waits, &wait, id);
        return wait;
    }
    if (key && id == 0)
        id = procfs_inner_id(task->tid, key, depth);
    g_autoptr(GArray) children = task_children(task);
    for (unsigned i = 0;
         i < MIN(children->len, (unsigned)MAX_CHILDREN) && wait.holder_count < MAX_HOLDERS; i++) {
        pid_t child = (pid_t)g_array_index(children, unsigned, i);
        if (!key || procfs_inner_id(child, key, depth) == id)
            holders_add_process(waits, &wait, child);
    }
    /* If the thread has woken since the capture, its children may be different ones by now. */
    return task_is_in_same_sleep(task) ? wait : (Wait){.kind = WAIT_CHILD};
}

Wait wait4_wait(Waits *waits, Task *task)
{
    pid_t id = MAX((pid_t)task->call.args[0], -G_MAXINT);
    return child_wait(waits, task, id == -1 ? NULL : id > 0 ? "NSpid" : "NSpgid", ABS(id));
}

Wait waitid_wait(Waits *waits, Task *task)
{
    int type = (int)task->call.args[0], id = (int)task->call.args[1];
    if (type == P_ALL)
        return child_wait(waits, task, NULL, 0);
    if (type != P_PIDFD)
        return child_wait(waits, task, type == P_PID ? "NSpid" : "NSpgid", id);
    Wait wait = {.kind = WAIT_CHILD};
    g_autofree char *info = descriptor_info(&(Descriptor){.tid = task->tid, .fd = id});
    if (info && task_is_in_same_sleep(task))
        holders_add_process(waits, &wait, (pid_t)procfs_number(info, "Pid"));
    return wait;
}
