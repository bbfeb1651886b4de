#include "waits/futexes.h"

#include <linux/futex.h>

#include "process/lock_words.h"
#include "waits/endless.h"
#include "waits/futex_object.h"
#include "waits/holders.h"

#define DETAIL_REFUSED "which the kernel refused, as it would deadlock or its owner has exited"

/* Returns the owner's ID in its own PID namespace; 0 if the lock has no owner or records none. */
static pid_t owner_in(const uint32_t *words, const Task *task, WaitKind kind, const Libc *libc)
{
    if (futex_inherits_priority(&task->call))
        return (pid_t)(words[0] & FUTEX_TID_MASK);
    return libc ? libc->owner(task, kind, words) : 0;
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

/* The owner of a lock in shared memory, if it is a thread of another process of the target. */
static const Task *find_sampled_owner(const Waits *waits, const Task *task, pid_t owner)
{
    const Mapping *shared = futex_shared_mapping(task);
    const GPtrArray *processes = waits->target->processes;
    for (unsigned i = 0; i < processes->len; i++) {
        const Process *other = processes->pdata[i];
        const Task *found = other->namespace_depth == task->process->namespace_depth
                                ? process_find_task(other, owner)
                                : NULL;
        if (found && task_is_alive(found) && maps_same_memory(other->map, shared))
            return found;
    }
    return NULL;
}

static void find_in_other_process(Waits *waits, const Task *task, pid_t owner, Wait *wait)
{
    const Task *found = find_sampled_owner(waits, task, owner);
    if (found) {
        holders_add_task(wait, found);
        return;
    }
    g_autoptr(MemoryMap) map = task->process->namespace_depth ? NULL : memory_map_read(owner);
    if (maps_same_memory(map, futex_shared_mapping(task)))
        holders_add_thread(waits, wait, owner);
}

static void add_owner_from_other_process(Waits *waits, const Task *task, pid_t owner, Wait *wait)
{
    g_autofree char *key = g_strdup_printf("owner %p %d", (const void *)wait->object, owner);
    const Wait *known = wait_cache_find(&waits->holders, key);
    if (!known) {
        find_in_other_process(waits, task, owner, wait);
        known = wait_cache_add(&waits->holders, key, profile_wait(waits->profile, *wait));
    }
    wait->holder_count = known->holder_count;
    wait->holders[0] = known->holders[0];
}

/* After fork(2), the child's main thread still holds its locks, which record its old thread ID. */
static bool main_may_have_inherited(const Task *task)
{
    ProcStat stat;
    return task->tid != task->process->pid && (!procfs_read_stat(task->process->pid, &stat) ||
                                               stat.flags & TASK_FLAG_FORKED_WITHOUT_EXEC);
}

/*
 * Whether the lock still names an `owner` that is gone. The kernel releases a robust or
 * priority-inheritance mutex when its owner exits, so such a mutex is never abandoned.
 */
static bool is_abandoned(Task *task, pid_t owner, WaitKind kind, const Libc *libc)
{
    LockWords now;
    return !futex_word_is_owner(&task->call) && !main_may_have_inherited(task) &&
           task_read_memory(task, task->lock.address, now.words, sizeof now.words) &&
           owner_in(now.words, task, kind, libc) == owner && task_is_in_same_sleep(task);
}

/*
 * A lock in a file that containers share does not say which PID namespace its owner's ID is from.
 */
static bool may_be_in_other_namespace(const Task *task)
{
    const Mapping *shared = task->process->namespace_depth ? futex_shared_mapping(task) : NULL;
    return shared && !g_str_has_prefix(shared->path, "/dev/zero");
}

/* Adds the lock's owner to `wait`. Returns the owner's task if it is in the waiter's process. */
static const Task *add_owner(Waits *waits, Task *task, const Libc *libc, Wait *wait)
{
    const uint32_t *words = task->lock.words;
    pid_t owner = task->lock.known ? owner_in(words, task, wait->kind, libc) : 0;
    if (may_be_in_other_namespace(task))
        return NULL;
    Task *holder = owner > 0 ? process_find_task(task->process, owner) : NULL;
    if (!lock_words_are_proved(task, holder && task_is_alive(holder) ? holder : NULL) &&
        !lock_words_are_proved_late(task, holder))
        return holder;
    if (holder && task_is_alive(holder)) {
        holders_add_task(wait, holder);
    } else if (owner > 0 && task->process->dump) {
        return NULL; /* a core taken from outside a container has other IDs than its locks */
    } else if (owner > 0 && futex_shared_mapping(task)) {
        if (lock_words_are_proved(task, find_sampled_owner(waits, task, owner)))
            add_owner_from_other_process(waits, task, owner, wait);
    } else if (owner > 0 && wait->kind != WAIT_STDIO &&
               is_abandoned(task, owner, wait->kind, libc)) {
        g_autofree char *detail = g_strdup_printf(
            "whose owner, thread %d, has exited or was left behind by a fork", owner);
        wait->detail = profile_string(waits->profile, detail);
        wait->unobtainable = true;
    } else if (!owner && libc && wait->kind == WAIT_RWLOCK && libc->is_held_by_readers(task)) {
        wait->detail = "held by readers";
    }
    return holder;
}

static const Wait *with_owner(Waits *waits, Task *task, const Libc *libc, Wait wait)
{
    const Task *holder = add_owner(waits, task, libc, &wait);
    wait.caused_by_pause = pause_may_have_caused_wait(task, holder);
    if (!holder)
        endless_check_alone(task, &wait);
    return profile_wait(waits->profile, wait);
}

static void add_joined_thread(const Task *task, const Libc *libc, Wait *wait)
{
    pid_t id = libc->joined_thread(task);
    const Task *joined = id ? process_find_task(task->process, id) : NULL;
    if (joined && joined != task && task_is_alive(joined))
        holders_add_task(wait, joined);
}

/* When FUTEX_LOCK_PI fails with EDEADLK or ESRCH, libc sleeps on a local futex that holds 0. */
static bool was_refused(const Task *task, FutexUse use)
{
    return use.libc && use.kind == WAIT_MUTEX && !task->lock.address &&
           (uint32_t)task->call.args[2] == 0;
}

/* Some libraries leave out FUTEX_PRIVATE_FLAG for memory that is private all the same. */
static bool is_private(const Task *task)
{
    return task->call.args[0] != UNKNOWN_ARGUMENT &&
           (task->call.args[1] & FUTEX_PRIVATE_FLAG ||
            (!task->process->dump && !futex_shared_mapping(task)));
}

WaitState futex_identify(Waits *waits, const Waiter *waiter)
{
    Task *task = waiter->task;
    FutexUse use = futex_use_of(waits, waiter);
    Wait wait = {
        .kind = use.kind, .timed = task->call.args[3] != 0, .is_private = is_private(task)};
    if (was_refused(task, use)) {
        wait.unobtainable = true;
        wait.detail = DETAIL_REFUSED;
    } else if (use.kind == WAIT_JOIN) {
        if (use.libc)
            add_joined_thread(task, use.libc, &wait);
    } else if (!use.is_private && task->call.args[0] != UNKNOWN_ARGUMENT) {
        wait.object = futex_object(waits, waiter, use);
    }
    if (use.destroys)
        endless_check_destroyed(waits, task, &wait);
    if (!wait_kind_is_lock(wait.kind))
        endless_check_alone(task, &wait);
    return (WaitState){.wait = wait_kind_is_lock(wait.kind)
                                   ? with_owner(waits, task, use.libc, wait)
                                   : profile_wait(waits->profile, wait),
                       .libc = use.libc};
}

const Wait *futex_update(Waits *waits, Task *task, const WaitState *wait_state)
{
    const Wait *old = wait_state->wait;
    if (!wait_kind_is_lock(old->kind) || (!old->object && !old->caused_by_pause))
        return old;
    Wait wait = old->object ? (Wait){.kind = old->kind,
                                     .object = old->object,
                                     .timed = old->timed,
                                     .is_private = old->is_private}
                            : *old;
    return with_owner(waits, task, wait_state->libc, wait);
}

const Wait *futex_refusal_in_pause(Waits *waits, const Waiter *waiter)
{
    if (!futex_use_is_in_glibc_mutex(waiter))
        return NULL;
    return profile_wait(waits->profile,
                        (Wait){.kind = WAIT_MUTEX, .unobtainable = true, .detail = DETAIL_REFUSED});
}
