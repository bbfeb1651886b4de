#include "waits/futex_object.h"

#include <inttypes.h>
#include <linux/futex.h>

#include "symbols/variable_name.h"

enum {
    FUTEX_PAIR_SIZE = 8,
    RWLOCK_FUTEXES_OFFSET = 8,
    CONDITION_SIZE = 48,
};

const Mapping *futex_shared_mapping(const Task *task)
{
    if (task->call.args[1] & FUTEX_PRIVATE_FLAG || task->process->core)
        return NULL;
    const Mapping *mapping = memory_map_find(task->process->map, task->call.args[0]);
    if (!mapping && process_reread_map(task->process))
        mapping = memory_map_find(task->process->map, task->call.args[0]);
    return mapping && mapping->shared ? mapping : NULL;
}

/* These types have two futexes, side by side. Where a condition has them differs by version. */
static uint64_t object_address(const Task *task, FutexUse use)
{
    uint64_t futex = task->call.args[0], pair = futex - futex % FUTEX_PAIR_SIZE;
    if (use.glibc && use.kind == WAIT_RWLOCK && task->lock.address)
        return pair - RWLOCK_FUTEXES_OFFSET;
    return use.glibc && (use.kind == WAIT_CONDITION || use.kind == WAIT_BARRIER)
               ? pair
               : futex - use.offset;
}

static char *identity_of(const Task *task, uint64_t address)
{
    const Mapping *shared = futex_shared_mapping(task);
    if (!shared)
        return g_strdup_printf("futex %d %" PRIx64, task->process->pid, address);
    return g_strdup_printf("futex %" PRIx64 " %" PRIx64 " %" PRIx64, shared->device, shared->inode,
                           address - shared->start + shared->offset);
}

const WaitObject *futex_object(Waits *waits, const Waiter *waiter, FutexUse use)
{
    uint64_t address = object_address(waiter->task, use);
    g_autofree char *identity = identity_of(waiter->task, address);
    g_autofree char *name = g_strdup_printf("0x%" PRIx64, address);
    WaitObject *object = profile_wait_object(waits->profile, identity, name);
    if (!g_hash_table_add(waits->futex_objects, object))
        return object;

    const char *stream =
        use.glibc && use.kind == WAIT_STDIO ? glibc_stream_name(use.glibc, waiter, address) : NULL;
    Placement placement = address_space_place_data(waiter->space, address);
    LockVariable variable = {object, placement.module, address - placement.bias,
                             use.kind == WAIT_CONDITION ? CONDITION_SIZE : 0};
    if (stream)
        object->name = profile_string(waits->profile, stream);
    else if (variable.module)
        g_array_append_val(waits->variables, variable);
    return object;
}

const GArray *waits_variables(const Waits *waits)
{
    return waits->variables;
}

void waits_name_locks(Waits *waits)
{
    for (unsigned i = 0; i < waits->variables->len; i++) {
        const LockVariable *variable = &g_array_index(waits->variables, LockVariable, i);
        g_autofree char *name =
            variable_name(variable->module, variable->address, variable->whole_size);
        if (name)
            variable->object->name = profile_string(waits->profile, name);
    }
}
