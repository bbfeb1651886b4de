#include "waits/endless.h"

#include "process/syscalls.h"

enum {
    /* In every glibc since 2.25, the two words that waiters sleep on follow __wrefs. */
    MAX_WAITER_DISTANCE = 2 * sizeof(uint32_t),
};

/*
 * A signal handler may post a semaphore or wake a bare futex, and a program with nothing more to do
 * may wait on anything until a signal ends it. A semaphore is how Python waits for Ctrl-C, so one
 * counts only after a fork, which is what leaves a thread alone by mistake.
 */
static bool may_await_signal(WaitKind kind, uint64_t caught, bool is_forked)
{
    return wait_kind_is_for_work(kind) && kind != WAIT_JOIN &&
           (caught & CONTROL_SIGNALS || (kind == WAIT_SEMAPHORE && !is_forked));
}

void endless_check_alone(Task *task, Wait *wait)
{
    if (task->process->tasks->len != 1 || !wait->is_private || wait->timed || wait->unobtainable ||
        wait->holder_count > 0)
        return;
    ProcStat stat = {0};
    const MemoryDump *dump = task->process->dump;
    /* A core does not say which signals were caught. */
    uint64_t caught = dump && !dump->is_forked ? UINT64_MAX : 0;
    if (!dump) {
        g_autofree char *status = procfs_read("/proc/%d/status", task->tid);
        if (!status || procfs_number(status, "Threads") != 1 ||
            !procfs_read_stat(task->tid, &stat) || !task_is_in_same_sleep(task))
            return;
        caught = procfs_signal_set(status, "SigCgt");
    }
    bool is_forked = dump ? dump->is_forked : stat.flags & TASK_FLAG_FORKED_WITHOUT_EXEC;
    if (may_await_signal(wait->kind, caught, is_forked))
        return;
    wait->unobtainable = true;
    wait->detail = is_forked ? "but no other thread exists to wake it: " DETAIL_FORKED
                               ", and fork copies only the calling thread"
                             : "but no other thread exists to wake it";
}

static bool sleeps_just_after(Task *other, uint64_t address)
{
    const Syscall *call = &other->call;
    return task_is_alive(other) && other->state == THREAD_SLEEPING &&
           syscall_is(other->process->arch, call, "futex") && call->args[0] > address &&
           call->args[0] - address <= MAX_WAITER_DISTANCE && call->args[3] == 0 &&
           (other->process->dump || task_is_in_same_sleep(other));
}

void endless_check_destroyed(Waits *waits, Task *task, Wait *wait)
{
    const GPtrArray *tasks = task->process->tasks;
    for (unsigned i = 0; i < tasks->len && !wait->unobtainable; i++) {
        Task *other = tasks->pdata[i];
        if (!sleeps_just_after(other, task->call.args[0]))
            continue;
        g_autofree char *detail =
            g_strdup_printf(DETAIL_DESTROYING " while thread %d still waits on it", other->tid);
        wait->detail = profile_string(waits->profile, detail);
        wait->unobtainable = true;
    }
}
