#include "process/lock_words.h"

#include <linux/futex.h>
#include <string.h>

#include "process/memory.h"
#include "process/process.h"
#include "process/syscalls.h"

/*
 * The futex word of a glibc lock is 2 or 3 while a thread waits. The mask drops bit 0, and the high
 * bits in which a mutex may keep its priority ceiling.
 */
enum {
    CONTENDED = 2,
    STATE_MASK = 0x7fffe,
    MUSL_STREAM_WAITERS = 0x40000000,
};

bool futex_inherits_priority(const Syscall *call)
{
    int operation = (int)call->args[1] & FUTEX_CMD_MASK;
    return operation == FUTEX_LOCK_PI || operation == FUTEX_LOCK_PI2;
}

bool futex_word_is_owner(const Syscall *call)
{
    return futex_inherits_priority(call) || call->args[2] & FUTEX_WAITERS;
}

static bool is_contended(uint32_t word)
{
    return word & (FUTEX_WAITERS | MUSL_STREAM_WAITERS) || (word & STATE_MASK) == CONTENDED;
}

uint64_t lock_words_address(const Arch *arch, const Syscall *call)
{
    if (!syscall_is(arch, call, "futex"))
        return 0;
    return futex_inherits_priority(call) || is_contended((uint32_t)call->args[2]) ? call->args[0]
                                                                                  : 0;
}

static int compare_by_lock(const void *left, const void *right)
{
    const Task *a = *(void *const *)left, *b = *(void *const *)right;
    if (a->process != b->process)
        return a->process->pid - b->process->pid;
    return (a->lock.address > b->lock.address) - (a->lock.address < b->lock.address);
}

static void update_words(LockWords *lock, const uint8_t *words, TimeRange read, bool may_replace)
{
    if (lock->known && memcmp(lock->words, words, sizeof lock->words) == 0) {
        lock->constant.until = read.from;
    } else if (may_replace) {
        memcpy(lock->words, words, sizeof lock->words);
        lock->constant = time_range_at(read.until);
        lock->known = true;
    }
}

/*
 * Reads the locks of the sorted `tasks` in one batch, which ends at an unreadable lock or at
 * another process. Returns the number of tasks that it handled.
 */
static unsigned read_batch(Task **tasks, unsigned count, bool may_replace)
{
    const size_t size = sizeof tasks[0]->lock.words;
    g_autofree struct iovec *ranges = g_new(struct iovec, count);
    unsigned end = 0, locks = 0;
    for (; end < count && tasks[end]->process == tasks[0]->process; end++)
        if (end == 0 || tasks[end]->lock.address != tasks[end - 1]->lock.address)
            ranges[locks++] = memory_range(tasks[end]->lock.address, size);
    g_autofree uint8_t *bytes = g_malloc_n(locks, size);
    TimeRange read = {.from = clock_now()};
    size_t read_count = memory_read_ranges(tasks[0]->tid, ranges, locks, bytes) / size;
    read.until = clock_now();

    for (unsigned i = 0, lock = 0; i < end; i++) {
        lock += i > 0 && tasks[i]->lock.address != tasks[i - 1]->lock.address;
        if (lock > read_count)
            return i;
        if (lock < read_count)
            update_words(&tasks[i]->lock, bytes + lock * size, read, may_replace);
    }
    return end;
}

/* Returns a new array of the tasks that wait at a lock, sorted by their locks. */
static GPtrArray *list_waiters(const GPtrArray *tasks)
{
    GPtrArray *waiters = g_ptr_array_new();
    for (unsigned i = 0; i < tasks->len; i++) {
        Task *task = tasks->pdata[i];
        if (task->lock.address && task->state != THREAD_RUNNING && task_is_alive(task))
            g_ptr_array_add(waiters, task);
    }
    g_ptr_array_sort(waiters, compare_by_lock);
    return waiters;
}

static void read_all(const GPtrArray *tasks, bool may_replace)
{
    g_autoptr(GPtrArray) waiters = list_waiters(tasks);
    for (unsigned done = 0; done < waiters->len;)
        done += read_batch((Task **)waiters->pdata + done, waiters->len - done, may_replace);
}

void lock_words_forget(const GPtrArray *tasks)
{
    for (unsigned i = 0; i < tasks->len; i++) {
        LockWords *lock = &((Task *)tasks->pdata[i])->lock;
        lock->known = lock->is_late = false;
    }
}

void lock_words_read(const GPtrArray *tasks)
{
    read_all(tasks, true);
}

void lock_words_extend(const GPtrArray *tasks)
{
    read_all(tasks, false);
}

void lock_words_check_waiters(const GPtrArray *tasks, int64_t time)
{
    g_autoptr(GPtrArray) waiters = list_waiters(tasks);
    Task **list = (Task **)waiters->pdata;
    for (unsigned first = 0, end; first < waiters->len; first = end) {
        bool all_asleep = is_contended(list[first]->lock.words[0]), has_old_waiter = false;
        for (end = first; end < waiters->len && compare_by_lock(list + first, list + end) == 0;
             end++) {
            all_asleep = all_asleep && task_was_not_woken(list[end]);
            has_old_waiter |= list[end]->valid.from <= time;
        }
        for (unsigned i = first; i < end && !(all_asleep && has_old_waiter); i++)
            list[i]->lock.constant.from = list[i]->lock.constant.until;
    }
}

bool lock_words_are_proved(const Task *waiter, const Task *holder)
{
    TimeRange common = time_range_overlap(waiter->valid, waiter->lock.constant);
    if (holder)
        common = time_range_overlap(common, holder->valid);
    return waiter->lock.known && (waiter->process->dump || !time_range_is_empty(common));
}

void lock_words_read_late(Task *waiter)
{
    LockWords *lock = &waiter->lock;
    *lock = (LockWords){.address = waiter->call.args[0], .is_late = true};
    lock->known = task_read_memory(waiter, lock->address, lock->words, sizeof lock->words);
    waiter->waits_for_lock = true;
}

bool lock_words_are_proved_late(Task *waiter, Task *holder)
{
    return waiter->lock.is_late && holder && holder->state == THREAD_SLEEPING &&
           task_is_in_same_sleep(holder) && task_is_in_same_sleep(waiter);
}
