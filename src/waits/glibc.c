/* The locks and threads of glibc 2.17 and later. */
#include <linux/futex.h>

#include "process/lock_words.h"
#include "waits/libc.h"

/* Indexes into LockWords.words, which begin at the futex. */
enum {
    MUTEX_COUNT = 1,
    MUTEX_OWNER = 2,
    MUTEX_USERS = 3, /* __nusers and __kind, which a 32-bit build has the other way round */
    MUTEX_KIND = 4,
    STDIO_COUNT = 1,
    STDIO_OWNER = 2, /* a pthread_t */
    /* From the first of an rwlock's two futexes. The writer is in the same place in every version.
     */
    RWLOCK_QUEUED_READERS = 2, /* before 2.25; since then these two are padding */
    RWLOCK_QUEUED_WRITERS = 3,
    RWLOCK_WRITER = 4,
    RWLOCK_WRITER_32 = 5,
};

enum {
    CONTENDED = 2,

    MAX_COUNT = 1 << 20, /* of threads, or of recursive locks */
    MAX_MUTEX_KIND = 0x3ff,
    MUTEX_COUNTS = 0x71, /* recursive, robust and priority mutexes use __count */
    FUTEX_PAIR_SIZE = 8,
    RWLOCK_FUTEXES_OFFSET = 8,
    RWLOCK_WRITE_PHASE = 1,
    RWLOCK_WRITE_LOCKED = 2,
    RWLOCK_READER_SHIFT = 3,
    /* FILE's layout is part of the ABI. */
    STREAM_LOCK_OFFSET_32 = 72,
    STREAM_LOCK_OFFSET_64 = 136,
    /* In struct pthread: the most bytes from its start to robust_head, and on to joinstate. */
    MAX_THREAD_DISTANCE = 1024,
    MAX_ROBUST_HEAD_DISTANCE = 32, /* from tid */
    ROBUST_FUTEX_OFFSET_32 = -20,
    ROBUST_FUTEX_OFFSET_64 = -32,
    /* The words from a malloc arena's lock within which every version has its last bin. */
    FIRST_ARENA_WORD = 250,
    LAST_ARENA_WORD = 272,
    BIN_MAP_SIZE = 16,
};

static unsigned word_size(const Task *task)
{
    return task->process->arch->word_size;
}

/*
 * Returns the ID in the struct pthread whose robust_head is within MAX_THREAD_DISTANCE after
 * `from`. The struct differs by version, but robust_head.futex_offset is a constant of the ABI, and
 * the ID comes just before: by three words, or by two in 32-bit builds that have dropped the pid
 * member.
 */
static pid_t find_thread_id(const Task *task, uint64_t from)
{
    unsigned word = word_size(task);
    uint8_t buffer[MAX_THREAD_DISTANCE];
    Bytes bytes = bytes_of(buffer, process_read_memory(task->process, task->tid, from - from % word,
                                                       buffer, sizeof buffer));
    int64_t mark = word == sizeof(uint64_t) ? ROBUST_FUTEX_OFFSET_64 : ROBUST_FUTEX_OFFSET_32;
    for (size_t at = 3 * word; at < bytes.size; at += word)
        for (unsigned back = 3; bytes_int(bytes, at, word) == mark && back >= 2; back--)
            if (libc_is_thread(task, bytes_u32(bytes, at - back * word)))
                return (pid_t)bytes_u32(bytes, at - back * word);
    return 0;
}

/* A join sleeps on the tid member of the other thread's struct pthread; since 2.43, on joinstate.
 */
static pid_t joined_thread(const Task *task)
{
    const Syscall *call = &task->call;
    if (call->args[1] & FUTEX_PRIVATE_FLAG || call->args[0] == UNKNOWN_ARGUMENT)
        return 0;
    pid_t id = find_thread_id(task, call->args[0] + MAX_ROBUST_HEAD_DISTANCE - MAX_THREAD_DISTANCE);
    return (pid_t)call->args[2] == id || (uint32_t)call->args[2] <= CONTENDED ? id : 0;
}

/* The two futexes of an rwlock, a condition variable or a barrier are adjacent. */
static uint64_t futex_pair(const Task *task)
{
    return task->call.args[0] - task->call.args[0] % FUTEX_PAIR_SIZE;
}

/* The member at one of the RWLOCK_ indexes, from either futex. */
static uint32_t rwlock_word(const Task *task, const uint32_t *words, unsigned index)
{
    return words[index - (futex_pair(task) != task->call.args[0])];
}

static uint32_t rwlock_writer(const Task *task, const uint32_t *words)
{
    return rwlock_word(task, words, word_size(task) == 4 ? RWLOCK_WRITER_32 : RWLOCK_WRITER);
}

/* Before 2.25 the futexes count wake-ups, and the lock counts its waiters. */
static bool is_old_rwlock(const Task *task, const uint32_t *words)
{
    uint64_t queued = (uint64_t)rwlock_word(task, words, RWLOCK_QUEUED_READERS) +
                      rwlock_word(task, words, RWLOCK_QUEUED_WRITERS);
    return futex_operation(task) == FUTEX_WAIT && queued > 0 && queued < MAX_COUNT;
}

/* Only the old lock makes a plain wait. */
static bool may_have_writer(const Task *task, const uint32_t *words)
{
    if (futex_operation(task) != FUTEX_WAIT)
        return words[0] != 0;
    return is_old_rwlock(task, words) && libc_is_thread(task, rwlock_writer(task, words));
}

static pid_t stream_owner(const Task *task, const uint32_t *words)
{
    uint64_t thread = bytes_uint(bytes_of(words, sizeof task->lock.words),
                                 STDIO_OWNER * sizeof *words, word_size(task));
    return thread ? find_thread_id(task, thread) : 0;
}

static pid_t owner(const Task *task, WaitKind kind, const uint32_t *words)
{
    if (kind == WAIT_RWLOCK)
        return may_have_writer(task, words) ? (pid_t)rwlock_writer(task, words) : 0;
    if (kind == WAIT_STDIO && words[0])
        return stream_owner(task, words);
    if (kind == WAIT_MUTEX && words[0])
        return (pid_t)(futex_word_is_owner(&task->call) ? words[0] & FUTEX_TID_MASK
                                                        : words[MUTEX_OWNER]);
    return 0;
}

static bool is_held_by_readers(const Task *task)
{
    uint32_t phase = task->lock.words[0];
    if (futex_operation(task) == FUTEX_WAIT)
        return is_old_rwlock(task, task->lock.words) && !rwlock_writer(task, task->lock.words) &&
               libc_read_int(task, futex_pair(task) - sizeof phase) > 0; /* __nr_readers */
    return futex_pair(task) == task->call.args[0] && phase && !(phase & RWLOCK_WRITE_PHASE);
}

/* The pair's offset in a pthread_cond_t differs by version, so it is not subtracted. */
static uint64_t object_address(const Task *task, WaitKind kind)
{
    if (kind == WAIT_RWLOCK && task->lock.address)
        return futex_pair(task) - RWLOCK_FUTEXES_OFFSET;
    return kind == WAIT_CONDITION || kind == WAIT_BARRIER ? futex_pair(task) : task->call.args[0];
}

static uint64_t stream_lock(const Task *task, uint64_t file)
{
    return libc_read_pointer(
        task, file + (word_size(task) == 4 ? STREAM_LOCK_OFFSET_32 : STREAM_LOCK_OFFSET_64));
}

/* Only a live owner tells it from a lock of the program's own that has small numbers after it. */
static bool looks_like_mutex(const Task *task, const uint32_t *words)
{
    bool is_swapped = word_size(task) == 4;
    uint32_t users = words[is_swapped ? MUTEX_KIND : MUTEX_USERS],
             kind = words[is_swapped ? MUTEX_USERS : MUTEX_KIND];
    uint32_t id = (uint32_t)owner(task, WAIT_MUTEX, words);
    return users > 0 && users < MAX_COUNT && kind <= MAX_MUTEX_KIND &&
           words[MUTEX_COUNT] < MAX_COUNT && libc_is_thread(task, id) &&
           (words[MUTEX_COUNT] == 0 || kind & MUTEX_COUNTS);
}

/* Either a writer holds it, or readers do and the first writer waits for them to leave. */
static bool looks_like_rwlock(const Task *task, const uint32_t *words)
{
    uint32_t readers = libc_read_int(task, futex_pair(task) - RWLOCK_FUTEXES_OFFSET),
             writers = libc_read_int(task, futex_pair(task) + sizeof readers);
    if (!(readers & RWLOCK_WRITE_LOCKED) || (writers | CONTENDED) != (1 | CONTENDED) ||
        rwlock_word(task, words, RWLOCK_QUEUED_READERS) ||
        rwlock_word(task, words, RWLOCK_QUEUED_WRITERS))
        return false;
    uint32_t writer = rwlock_writer(task, words), count = readers >> RWLOCK_READER_SHIFT;
    return readers & RWLOCK_WRITE_PHASE ? libc_is_thread(task, writer)
                                        : !writer && count > 0 && count < MAX_COUNT;
}

/* An empty bin points two words before itself. */
static bool is_empty_bin(const Task *task, uint64_t bin)
{
    unsigned word = word_size(task);
    return libc_read_pointer(task, bin) == bin - 2 * word &&
           libc_read_pointer(task, bin + word) == bin - 2 * word;
}

/* An arena's last bin is never used. A bitmap follows it, and then the next arena in a ring. */
static bool looks_like_arena(const Task *task)
{
    uint64_t word = word_size(task), arena = task->call.args[0];
    for (uint64_t bin = LAST_ARENA_WORD * word; bin >= FIRST_ARENA_WORD * word; bin -= word) {
        if (!is_empty_bin(task, arena + bin))
            continue;
        uint64_t next = libc_read_pointer(task, arena + bin + 2 * word + BIN_MAP_SIZE);
        return next && is_empty_bin(task, next + bin) && !is_empty_bin(task, next + bin + 2 * word);
    }
    return false;
}

/* For a stack without names, as in a static program that is stripped. */
static WaitKind classify_lock(const Task *task)
{
    const uint32_t *words = task->lock.words;
    bool is_plain_wait = futex_operation(task) == FUTEX_WAIT;
    if ((is_plain_wait || task->call.args[3]) && looks_like_mutex(task, words))
        return WAIT_MUTEX;
    if (!is_plain_wait)
        return looks_like_rwlock(task, words) ? WAIT_RWLOCK : WAIT_FUTEX;
    if (words[STDIO_COUNT] < MAX_COUNT && stream_owner(task, words))
        return WAIT_STDIO;
    return looks_like_arena(task) ? WAIT_MALLOC : WAIT_FUTEX;
}

/* pthread_cond_wait ends by locking its mutex again, in a function that has no exported symbol. */
static bool retakes_mutex(const Task *task)
{
    return task->lock.address && task->lock.address % word_size(task) == 0 &&
           futex_operation(task) == FUTEX_WAIT;
}

static WaitKind classify(Task *task, WaitKind named)
{
    if (named == WAIT_CONDITION && retakes_mutex(task))
        return WAIT_MUTEX;
    /* Before 2.25 an rwlock begins with a lock for its other members, whose waiters look alike. */
    if (named == WAIT_RWLOCK && futex_operation(task) == FUTEX_WAIT &&
        (uint32_t)task->call.args[2] == CONTENDED && futex_pair(task) == task->call.args[0])
        return WAIT_LOCK;
    if (named == WAIT_RWLOCK && !task->lock.address && futex_operation(task) == FUTEX_WAIT)
        lock_words_read_late(task);
    if (named != WAIT_FUTEX)
        return named;
    /* pthread_join tail-calls an unexported function, which may leave no name on the stack. */
    if (joined_thread(task))
        return WAIT_JOIN;
    return task->lock.known ? classify_lock(task) : WAIT_FUTEX;
}

const Libc glibc = {classify,           object_address, owner,
                    is_held_by_readers, joined_thread,  stream_lock};
