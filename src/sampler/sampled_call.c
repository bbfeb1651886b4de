#include "sampler/sampled_call.h"

#include <errno.h>
#include <poll.h>

#include "process/process.h"
#include "process/syscalls.h"
#include "process/task_call.h"

enum {
    MAX_POLLED_FDS = 4096,
};

/*
 * A poll(2) of many descriptors is hardly ever sampled as it returns. Until one is, the events that
 * the call before left in the list stand for its result.
 */
static bool shows_no_events(Task *task)
{
    const char *name = task->process->arch->syscall_name(task->call.number);
    unsigned count = (unsigned)task->call.args[1];
    if ((g_strcmp0(name, "poll") != 0 && g_strcmp0(name, "ppoll") != 0) || count > MAX_POLLED_FDS)
        return false;
    g_autofree struct pollfd *entries = g_new(struct pollfd, count);
    bool is_empty = task_read_memory(task, task->call.args[0], entries, count * sizeof *entries);
    for (unsigned i = 0; is_empty && i < count; i++)
        is_empty = entries[i].revents == 0;
    return is_empty;
}

void sampled_call_complete(SampledCall *last, Task *task, KernelStacks *kernel_stacks)
{
    const Arch *arch = task->process->arch;
    if (task->call.number == NO_SYSCALL)
        return;
    SampledCall now = {task->registers.pc, task->registers.value[arch->sp], task->call.number,
                       task->call_result};
    bool is_same_place = now.pc == last->pc && now.sp == last->sp;
    if (now.number == UNKNOWN_SYSCALL)
        now.number = kernel_stacks_find_syscall(kernel_stacks, task);
    if (now.number == NO_SYSCALL)
        now.number = UNKNOWN_SYSCALL;
    if (now.result == -ENOSYS && is_same_place && now.number == last->number)
        now.result = last->result;
    if (now.number != UNKNOWN_SYSCALL)
        *last = now;
    task->call.number = now.number;
    task->is_empty_poll = syscall_was_empty_poll(arch, &task->call, now.result) ||
                          ((now.result == 0 || (now.result == -ENOSYS && shows_no_events(task))) &&
                           task_has_zero_timeout(task));
}
