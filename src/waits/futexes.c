#include "waits/futexes.h"

#include <linux/futex.h>
#include <string.h>

#include "target/lock_words.h"
#include "waits/futex_object.h"
#include "waits/holders.h"

/* Positions in LockWords, which begin at the futex. */
enum {
    MUTEX_OWNER = 2,
    STDIO_OWNER = 2,
    RWLOCK_WRITER = 4, /* from the first of its two futexes, which says whose phase it is */
    RWLOCK_WRITER_32 = 5,
    RWLOCK_WRITE_PHASE = 1,
};

static bool word_is_owner(const Task *task)
{
    return futex_inherits_priority(&task->call) || task->call.args[2] & FUTEX_WAITERS;
}

static bool is_on_phase_futex(const Task *task)
{
    return task->lock.address % (2 * sizeof(uint32_t)) == 0;
}

static unsigned writer_position(const Task *task)
{
    unsigned position = task->process->arch->word_size == 4 ? RWLOCK_WRITER_32 : RWLOCK_WRITER;
    return is_on_phase_futex(task) ? position : position - 1;
}

/* The owner's ID in its own namespace; 0 if the lock is between owners, or records none. */
static pid_t owner_in(const uint32_t *words, const Task *task, WaitKind kind, const Glibc *glibc)
{
    uint64_t thread = 0;
    if (!words[0] || !(glibc || futex_inherits_priority(&task->call)))
        return 0;
    switch (kind) {
    case WAIT_MUTEX:
        return (pid_t)(word_is_owner(task) ? words[0] & FUTEX_TID_MASK : words[MUTEX_OWNER]);
    case WAIT_RWLOCK:
        return (pid_t)words[writer_position(task)];
    case WAIT_STDIO:
        memcpy(&thread, &words[STDIO_OWNER], task->process->arch->word_size);
        return glibc_thread_id(glibc, task, thread);
    default:
        return 0;
    }
}

static bool maps_same_memory(const MemoryMap *map, const Mapping *shared)
{
    for (unsigned i = 0; map && i < map->mappings->len; i++) {
        const Mapping *mapping = &g_array_index(map->mappings, Mapping, i);
        if (mapping->shared && mapping->device == shared->device && mapping->inode == shared->inode)
            return true;
    }
    return false;
}

static void find_in_other_process(Waits *waits, const Task *task, pid_t owner, Wait *wait)
{
    const Mapping *shared = futex_shared_mapping(task);
    const GPtrArray *processes = waits->target->processes;
    for (unsigned i = 0; i < processes->len; i++) {
        const Process *other = processes->pdata[i];
        const Task *found = other->namespace_depth == task->process->namespace_depth
                                ? process_find_task(other, owner)
                                : NULL;
        if (found && task_is_alive(found) && maps_same_memory(other->map, shared)) {
            holders_add_task(wait, found);
            return;
        }
    }
    g_autoptr(MemoryMap) map = task->process->namespace_depth ? NULL : memory_map_read(owner);
    if (maps_same_memory(map, shared))
        holders_add_thread(waits, wait, owner);
}

static void add_foreign_owner(Waits *waits, const Task *task, pid_t owner, Wait *wait)
{
    g_autofree char *key = g_strdup_printf("owner %p %d", (const void *)wait->object, owner);
    const Wait *known = recent_find(&waits->holders, key);
    if (!known) {
        find_in_other_process(waits, task, owner, wait);
        known = recent_keep(&waits->holders, key, profile_wait(waits->profile, *wait));
    }
    wait->holder_count = known->holder_count;
    wait->holders[0] = known->holders[0];
}

/* A forked child's first thread carries on, under a new ID, with the locks that it had. */
static bool main_may_have_inherited(const Task *task)
{
    ProcStat stat;
    return task->tid != task->process->pid && (!procfs_read_stat(task->process->pid, &stat) ||
                                               stat.flags & TASK_FLAG_FORKED_WITHOUT_EXEC);
}

/* The kernel hands on a lock whose word is its owner, so that one is never abandoned. */
static bool is_abandoned(Task *task, pid_t owner, WaitKind kind, const Glibc *glibc)
{
    LockWords now;
    return !word_is_owner(task) && !main_may_have_inherited(task) &&
           task_read_memory(task, task->lock.address, now.words, sizeof now.words) &&
           owner_in(now.words, task, kind, glibc) == owner && task_is_in_same_sleep(task);
}

/* Containers that share a file have IDs of their own, and the lock does not say whose it has. */
static bool may_be_in_other_namespace(const Task *task)
{
    const Mapping *shared = task->process->namespace_depth ? futex_shared_mapping(task) : NULL;
    return shared && !g_str_has_prefix(shared->path, "/dev/zero");
}

static bool is_in_read_phase(const Task *task)
{
    uint32_t phase = task->lock.words[0];
    return task->lock.known && is_on_phase_futex(task) && phase && !(phase & RWLOCK_WRITE_PHASE);
}

/* Returns the owner's task if it is in the waiter's process. */
static const Task *add_owner(Waits *waits, Task *task, const Glibc *glibc, Wait *wait)
{
    const uint32_t *words = task->lock.words;
    pid_t owner = task->lock.known ? owner_in(words, task, wait->kind, glibc) : 0;
    if (may_be_in_other_namespace(task))
        return NULL;
    const Task *holder = owner > 0 ? process_find_task(task->process, owner) : NULL;
    if (holder && task_is_alive(holder)) {
        holders_add_task(wait, holder);
    } else if (owner > 0 && task->process->core) {
        return NULL; /* a debugger outside a container writes other IDs than the locks have */
    } else if (owner > 0 && futex_shared_mapping(task)) {
        add_foreign_owner(waits, task, owner, wait);
    } else if (owner > 0 && wait->kind != WAIT_STDIO &&
               is_abandoned(task, owner, wait->kind, glibc)) {
        g_autofree char *detail = g_strdup_printf(
            "whose owner, thread %d, has exited or was left behind by a fork", owner);
        wait->detail = profile_string(waits->profile, detail);
        wait->hopeless = true;
    } else if (!owner && glibc && wait->kind == WAIT_RWLOCK && is_in_read_phase(task)) {
        wait->detail = "held by readers";
    }
    return holder;
}

static const Wait *with_owner(Waits *waits, Task *task, const Glibc *glibc, Wait wait)
{
    const Task *holder = add_owner(waits, task, glibc, &wait);
    wait.provoked = pause_may_have_provoked(task, holder);
    return profile_wait(waits->profile, wait);
}

/* A joiner sleeps on the ID in the other's pthread_t, unless this glibc has a state there. */
static void add_joined_thread(const Task *task, const Glibc *glibc, Wait *wait)
{
    if (!glibc_may_be_tid(glibc, task->call.args[0]))
        return;
    const Task *joined = process_find_task(task->process, (pid_t)task->call.args[2]);
    if (joined && joined != task && task_is_alive(joined))
        holders_add_task(wait, joined);
}

/* When the kernel refuses a priority-inheritance lock, glibc sleeps on a zero of its own. */
static bool was_refused(const Task *task, FutexUse use)
{
    return use.glibc && use.kind == WAIT_MUTEX && !task->lock.address &&
           (uint32_t)task->call.args[2] == 0;
}

Blockage futex_identify(Waits *waits, const Waiter *waiter)
{
    Task *task = waiter->task;
    FutexUse use = futex_use_of(waits, waiter);
    Wait wait = {.kind = use.kind, .timed = task->call.args[3] != 0};
    if (was_refused(task, use)) {
        wait.hopeless = true;
        wait.detail = "which the kernel refused, as it would deadlock or its owner has exited";
    } else if (use.kind == WAIT_JOIN) {
        if (use.glibc)
            add_joined_thread(task, use.glibc, &wait);
    } else if (!use.is_private && task->call.args[0] != UNKNOWN_ARGUMENT) {
        wait.object = futex_object(waits, waiter, use);
    }
    return (Blockage){.wait = wait_kind_is_lock(wait.kind)
                                  ? with_owner(waits, task, use.glibc, wait)
                                  : profile_wait(waits->profile, wait),
                      .glibc = use.glibc};
}

const Wait *futex_update(Waits *waits, Task *task, const Blockage *blockage)
{
    const Wait *old = blockage->wait;
    if (!wait_kind_is_lock(old->kind) || (!old->object && !old->provoked))
        return old;
    Wait wait =
        old->object ? (Wait){.kind = old->kind, .object = old->object, .timed = old->timed} : *old;
    return with_owner(waits, task, blockage->glibc, wait);
}
