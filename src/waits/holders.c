#include "waits/holders.h"

static void add(Wait *wait, Holder holder)
{
    if (wait->holder_count < MAX_HOLDERS)
        wait->holders[wait->holder_count++] = holder;
}

void holders_add_task(Wait *wait, const Task *task)
{
    add(wait, (Holder){task->process->pid, task->tid, process_name(task->process)});
}

static void add_by_status(Waits *waits, Wait *wait, pid_t id, bool is_thread)
{
    g_autofree char *status = procfs_read("/proc/%d/status", id);
    pid_t pid = status ? (pid_t)procfs_number(status, "Tgid") : 0;
    ProcStat stat;
    if (!pid || !procfs_read_stat(pid, &stat))
        return;
    bool is_alone = procfs_number(status, "Threads") == 1;
    if (!is_alone || stat.state != 'Z')
        add(wait, (Holder){pid, is_thread || is_alone ? id : 0,
                           profile_string(waits->profile, stat.name)});
}

void holders_add_thread(Waits *waits, Wait *wait, pid_t tid)
{
    add_by_status(waits, wait, tid, true);
}

void holders_add_process(Waits *waits, Wait *wait, pid_t pid)
{
    add_by_status(waits, wait, pid, false);
}

void holders_add_openers(Waits *waits, Wait *wait, const OpenerQuery *query)
{
    g_autoptr(GArray) pids = openers_find(waits->openers, query, MAX_HOLDERS);
    for (unsigned i = 0; i < pids->len; i++)
        holders_add_process(waits, wait, g_array_index(pids, pid_t, i));
}

bool pause_may_have_caused_wait(const Task *task, const Task *holder)
{
    return task->fresh && task->blocked_in_pause && (!holder || holder->status == TASK_IN_PAUSE);
}
