#include "waits/futex_object.h"

#include <inttypes.h>
#include <linux/futex.h>

#include "symbols/variable_name.h"

enum {

    CONDITION_SIZE = 48,
    GO_MUTEX_SIZE = 8,
};

const Mapping *futex_shared_mapping(const Task *task)
{
    if (task->call.args[1] & FUTEX_PRIVATE_FLAG || task->process->dump)
        return NULL;
    const Mapping *mapping = memory_map_find(task->process->map, task->call.args[0]);
    if (!mapping && process_reread_map(task->process))
        mapping = memory_map_find(task->process->map, task->call.args[0]);
    return mapping && mapping->shared ? mapping : NULL;
}

static uint64_t object_address(const Task *task, FutexUse use)
{
    return use.libc && !use.offset ? use.libc->object_address(task, use.kind)
                                   : task->call.args[0] - use.offset;
}

static char *private_identity(pid_t pid, uint64_t address)
{
    return g_strdup_printf("futex %d %" PRIx64, pid, address);
}

static char *identity_of(const Task *task, uint64_t address)
{
    const Mapping *shared = futex_shared_mapping(task);
    if (!shared)
        return private_identity(task->process->pid, address);
    return g_strdup_printf("futex %" PRIx64 " %" PRIx64 " %" PRIx64, shared->device, shared->inode,
                           address - shared->start + shared->offset);
}

static WaitObject *object_named_by_address(Waits *waits, const char *identity, uint64_t address)
{
    g_autofree char *name = g_strdup_printf("0x%" PRIx64, address);
    return profile_wait_object(waits->profile, identity, name);
}

static void add_if_variable(Waits *waits, WaitObject *object, AddressSpace *space, uint64_t address,
                            uint64_t whole_size)
{
    Placement placement = address_space_place_data(space, address);
    LockVariable variable = {object, placement.module, address - placement.bias, whole_size};
    if (variable.module)
        g_array_append_val(waits->variables, variable);
}

const WaitObject *futex_object(Waits *waits, const Waiter *waiter, FutexUse use)
{
    uint64_t address = object_address(waiter->task, use);
    g_autofree char *identity = identity_of(waiter->task, address);
    WaitObject *object = object_named_by_address(waits, identity, address);
    if (!g_hash_table_add(waits->futex_objects, object))
        return object;

    const char *stream =
        use.libc && use.kind == WAIT_STDIO ? libc_stream_name(use.libc, waiter) : NULL;
    if (stream)
        object->name = profile_string(waits->profile, stream);
    else
        add_if_variable(waits, object, waiter->space, address,
                        use.kind == WAIT_CONDITION ? CONDITION_SIZE : 0);
    return object;
}

const WaitObject *waits_object_at(Waits *waits, pid_t pid, AddressSpace *space, uint64_t address)
{
    g_autofree char *identity = private_identity(pid, address);
    WaitObject *object = object_named_by_address(waits, identity, address);
    if (g_hash_table_add(waits->futex_objects, object))
        add_if_variable(waits, object, space, address, GO_MUTEX_SIZE);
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
