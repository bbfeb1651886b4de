/*
 * The locks and threads of musl 1.1.22 and later. A normal mutex, an rwlock and musl's own locks
 * record no owner. Since a static program cannot be proved to have musl, each rule asks for values
 * that another library would not have.
 */
#include <errno.h>
#include <linux/futex.h>

#include "waits/libc.h"

enum {
    /* Indexes into LockWords.words, which begin at the futex. */
    WAITERS = 1,
    SHARING = 2, /* FUTEX_PRIVATE_FLAG in a private semaphore, and in a shared rwlock */

    MAX_WAITERS = 1 << 20,
    PID_LIMIT = 1 << 22,
    MUTEX_LOCK_OFFSET = 4, /* of _m_lock, after _m_type */
    MUTEX_KIND_MASK = 15,  /* 0 in a normal mutex */
    MUTEX_SHARED = 128,
    STREAM_MAYBE_WAITERS = 0x40000000,
    STREAM_LOCK_OFFSET_32 = 76,
    STREAM_LOCK_OFFSET_64 = 140,
    /* A join sleeps on detach_state, which holds DT_EXITING or DT_JOINABLE. */
    JOINABLE = 2,
    THREAD_ID_DISTANCE = 8,
    MAX_THREAD_SELF_DISTANCE = 64,
    /* A waiter on a condition sleeps on a word in its own frame, which holds 2. */
    CONDITION_BARRIER = 2,
    MAX_FRAME_DISTANCE = 512,
};

#define WRITE_LOCKED UINT32_MAX

static uint32_t awaited_value(const Task *task)
{
    return (uint32_t)task->call.args[2];
}

static bool is_private_call(const Task *task)
{
    return task->call.args[1] & FUTEX_PRIVATE_FLAG;
}

static uint32_t mutex_type(const Task *task)
{
    return libc_read_int(task, task->call.args[0] - MUTEX_LOCK_OFFSET);
}

/* struct pthread begins with a pointer to itself. */
static pid_t joined_thread(const Task *task)
{
    unsigned word = task->process->arch->word_size;
    uint64_t futex = task->call.args[0];
    uint32_t id = awaited_value(task) - 1 < JOINABLE && futex % word == 0
                      ? libc_read_int(task, futex - THREAD_ID_DISTANCE)
                      : 0;
    for (unsigned back = word; libc_is_thread(task, id) && back <= MAX_THREAD_SELF_DISTANCE;
         back += word)
        if (libc_read_pointer(task, futex - back) == futex - back)
            return (pid_t)id;
    return 0;
}

static pid_t owner(const Task *task, WaitKind kind, const uint32_t *words)
{
    bool has_owner =
        kind == WAIT_STDIO || (kind == WAIT_MUTEX && mutex_type(task) & MUTEX_KIND_MASK);
    return has_owner ? (pid_t)(words[0] & FUTEX_TID_MASK) : 0;
}

static bool is_held_by_readers(const Task *task)
{
    uint32_t readers = task->lock.words[0] & ~FUTEX_WAITERS;
    return readers > 0 && readers < MAX_WAITERS;
}

static bool sleeps_on_own_frame(const Task *task)
{
    return task->call.args[0] - task->registers.value[task->process->arch->sp] < MAX_FRAME_DISTANCE;
}

/* The waiters on a condition or a private barrier sleep on words in stacks. */
static uint64_t object_address(const Task *task, WaitKind kind)
{
    if (kind == WAIT_CONDITION || kind == WAIT_BARRIER)
        return 0;
    return task->call.args[0] - (kind == WAIT_MUTEX ? MUTEX_LOCK_OFFSET : 0);
}

static uint64_t stream_lock(const Task *task, uint64_t file)
{
    return file +
           (task->process->arch->word_size == 4 ? STREAM_LOCK_OFFSET_32 : STREAM_LOCK_OFFSET_64);
}

static bool looks_like_mutex(const Task *task)
{
    uint32_t type = mutex_type(task), value = awaited_value(task) & FUTEX_TID_MASK;
    if ((task->call.args[0] - MUTEX_LOCK_OFFSET) % task->process->arch->word_size ||
        type & ~(MUTEX_KIND_MASK | MUTEX_SHARED) || !(type & MUTEX_SHARED) != is_private_call(task))
        return false;
    return type & MUTEX_KIND_MASK ? value > 0 && value <= PID_LIMIT : value == EBUSY;
}

/* Every lock, and a semaphore, sets the top bit of its futex and counts its waiters. */
static WaitKind classify_lock(const Task *task)
{
    uint32_t value = awaited_value(task), words[SHARING + 1];
    if (!task_read_memory(task, task->call.args[0], words, sizeof words) ||
        words[WAITERS] - 1 >= MAX_WAITERS)
        return WAIT_FUTEX;
    if (looks_like_mutex(task))
        return WAIT_MUTEX;
    if (words[SHARING] & ~FUTEX_PRIVATE_FLAG)
        return WAIT_FUTEX;
    if (!words[SHARING] == is_private_call(task))
        return value == WRITE_LOCKED || value - FUTEX_WAITERS - 1 < MAX_WAITERS ? WAIT_RWLOCK
                                                                                : WAIT_FUTEX;
    return value == WRITE_LOCKED || value == FUTEX_WAITERS ? WAIT_SEMAPHORE : WAIT_FUTEX;
}

/* Names count for little: few are exported, and pthread_cond_wait also waits for its mutex. */
static WaitKind classify(Task *task, WaitKind named)
{
    uint32_t value = awaited_value(task);
    if (futex_operation(task) != FUTEX_WAIT || task->call.args[0] == UNKNOWN_ARGUMENT)
        return named;
    if (value & FUTEX_WAITERS)
        return named == WAIT_FUTEX || named == WAIT_CONDITION ? classify_lock(task) : named;
    if (value & STREAM_MAYBE_WAITERS && libc_is_thread(task, value & FUTEX_TID_MASK))
        return WAIT_STDIO;
    if (named != WAIT_FUTEX)
        return named;
    if (joined_thread(task))
        return WAIT_JOIN;
    return value == CONDITION_BARRIER && sleeps_on_own_frame(task) ? WAIT_CONDITION : WAIT_FUTEX;
}

const Libc musl = {classify, object_address, owner, is_held_by_readers, joined_thread, stream_lock};
