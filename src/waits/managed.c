#include "waits/managed.h"

#include <inttypes.h>

#include "waits/holders.h"

/* The owner is read after the pause, so it counts only if the waiter has yet to be woken. */
const Wait *managed_update(Waits *waits, Task *task, const Blockage *blockage)
{
    const Wait *old = blockage->wait;
    Wait wait = {.kind = old->kind, .object = old->object, .timed = old->timed};
    const Task *owner = runtimes_lock_owner(blockage->runtimes, blockage->managed_lock);
    if (owner && owner != task && task_is_in_same_sleep(task))
        holders_add_task(&wait, owner);
    wait.provoked = pause_may_have_provoked(task, owner);
    return profile_wait(waits->profile, wait);
}

Blockage managed_identify(Waits *waits, const Waiter *waiter)
{
    const Insight *insight = &waiter->insight;
    Task *task = waiter->task;
    Wait wait = {.kind = insight->kind,
                 .timed = insight->kind != WAIT_SLEEP && insight->kind != WAIT_COLLECTOR &&
                          task->call.args[3] != 0};
    if (!insight->lock)
        return (Blockage){.wait = profile_wait(waits->profile, wait)};
    g_autofree char *name = g_strdup_printf("0x%" PRIx64, insight->lock);
    g_autofree char *identity = g_strdup_printf("managed %d %s", task->process->pid, name);
    wait.object = profile_wait_object(waits->profile, identity, name);
    Blockage blockage = {
        .wait = &wait, .runtimes = waiter->runtimes, .managed_lock = insight->lock};
    blockage.wait = managed_update(waits, task, &blockage);
    return blockage;
}
