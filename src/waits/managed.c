#include "waits/managed.h"

#include <inttypes.h>

#include "waits/holders.h"

static const WaitObject *object_named(Waits *waits, const Task *task, const char *key,
                                      const char *name)
{
    g_autofree char *identity = g_strdup_printf("managed %d %s", task->process->pid, key);
    return profile_wait_object(waits->profile, identity, name);
}

const Wait *managed_update(Waits *waits, Task *task, const WaitState *wait_state)
{
    const Wait *old = wait_state->wait;
    Wait wait = {.kind = old->kind,
                 .object = old->object,
                 .timed = old->timed,
                 .is_private = old->is_private,
                 .function = old->function};
    ManagedLock lock = runtimes_read_lock(wait_state->runtimes, task, wait_state->managed_lock);
    if (!wait.object && lock.name)
        wait.object = object_named(waits, task, lock.name, lock.name);
    if (lock.owner)
        holders_add_task(&wait, lock.owner);
    g_autofree char *detail =
        lock.ended_owner ? g_strdup_printf("whose owner%s%s%s " DETAIL_NOT_UNLOCKED,
                                           lock.ended_owner[0] ? ", " : "", lock.ended_owner,
                                           lock.ended_owner[0] ? "," : "")
                         : NULL;
    wait.detail = detail;
    wait.unobtainable = detail != NULL;
    wait.caused_by_pause = pause_may_have_caused_wait(task, lock.owner);
    return profile_wait(waits->profile, wait);
}

static const WaitObject *object_at(Waits *waits, const Task *task,
                                   const RuntimeThreadState *runtime_state)
{
    g_autofree char *name = g_strdup_printf(
        "0x%" PRIx64, runtime_state->lock ? runtime_state->lock : runtime_state->object);
    return object_named(waits, task, name, runtime_state->kind == WAIT_GIL ? "the GIL" : name);
}

WaitState managed_identify(Waits *waits, const Waiter *waiter)
{
    const RuntimeThreadState *runtime_state = &waiter->runtime_state;
    Task *task = waiter->task;
    /* These have a timeout of the runtime's own, after which they wait again. */
    bool is_repeated = runtime_state->kind == WAIT_SLEEP || runtime_state->kind == WAIT_COLLECTOR ||
                       runtime_state->kind == WAIT_GIL || runtime_state->is_endless;
    Wait wait = {.kind = runtime_state->kind,
                 .function = runtime_state->function,
                 .is_private = runtime_state->is_private,
                 .timed = !is_repeated && task->call.args[3] != 0};
    if (runtime_state->joined)
        holders_add_task(&wait, runtime_state->joined);
    if ((runtime_state->lock && !runtime_state->is_lock_named_later) || runtime_state->object)
        wait.object = object_at(waits, task, runtime_state);
    if (!runtime_state->lock)
        return (WaitState){.wait = profile_wait(waits->profile, wait)};
    WaitState wait_state = {
        .wait = &wait, .runtimes = waiter->runtimes, .managed_lock = runtime_state->lock};
    wait_state.wait = managed_update(waits, task, &wait_state);
    return wait_state;
}
