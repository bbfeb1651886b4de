#include "target/lock_words.h"

#include <linux/futex.h>
#include <string.h>

#include "target/memory.h"
#include "target/process.h"
#include "target/syscalls.h"

/* glibc's locks hold 2 or 3 while a thread waits; a mutex may have a priority ceiling above. */
enum {
    CONTENDED = 2,
    STATE_MASK = 0x7fffe,
};

bool futex_inherits_priority(const Syscall *call)
{
    int operation = (int)call->args[1] & FUTEX_CMD_MASK;
    return operation == FUTEX_LOCK_PI || operation == FUTEX_LOCK_PI2;
}

uint64_t lock_words_address(const Arch *arch, const Syscall *call)
{
    if (!syscall_is(arch, call, "futex"))
        return 0;
    uint32_t expected = (uint32_t)call->args[2];
    bool may_be_lock = futex_inherits_priority(call) || expected & FUTEX_WAITERS ||
                       (expected & STATE_MASK) == CONTENDED;
    return may_be_lock ? call->args[0] : 0;
}

static int by_lock(const void *left, const void *right)
{
    const Task *a = *(void *const *)left, *b = *(void *const *)right;
    if (a->process != b->process)
        return a->process->pid - b->process->pid;
    return (a->lock.address > b->lock.address) - (a->lock.address < b->lock.address);
}

/* Returns how many of the sorted `tasks` it dealt with: up to an unreadable lock, or a process. */
static unsigned read_some(Task **tasks, unsigned count)
{
    const size_t size = sizeof tasks[0]->lock.words;
    g_autofree struct iovec *ranges = g_new(struct iovec, count);
    unsigned end = 0, locks = 0;
    for (; end < count && tasks[end]->process == tasks[0]->process; end++)
        if (end == 0 || tasks[end]->lock.address != tasks[end - 1]->lock.address)
            ranges[locks++] = memory_range(tasks[end]->lock.address, size);
    g_autofree uint8_t *bytes = g_malloc_n(locks, size);
    size_t read_count = memory_read_ranges(tasks[0]->tid, ranges, locks, bytes) / size;

    for (unsigned i = 0, lock = 0; i < end; i++) {
        lock += i > 0 && tasks[i]->lock.address != tasks[i - 1]->lock.address;
        if (lock > read_count)
            return i;
        tasks[i]->lock.known = lock < read_count;
        if (lock < read_count)
            memcpy(tasks[i]->lock.words, bytes + lock * size, size);
    }
    return end;
}

void lock_words_read(const GPtrArray *tasks)
{
    g_autoptr(GPtrArray) waiters = g_ptr_array_new();
    for (unsigned i = 0; i < tasks->len; i++) {
        Task *task = tasks->pdata[i];
        if (task->lock.address && task->state != THREAD_RUNNING && task_is_alive(task))
            g_ptr_array_add(waiters, task);
    }
    g_ptr_array_sort(waiters, by_lock);
    for (unsigned done = 0; done < waiters->len;)
        done += read_some((Task **)waiters->pdata + done, waiters->len - done);
}
