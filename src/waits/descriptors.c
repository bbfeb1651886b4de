#include "waits/descriptors.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>

#include "process/memory.h"
#include "process/task_kernel.h"
#include "waits/holders.h"

enum {
    MAX_LAST_LINKS = 16384,
};

bool descriptor_at_instant(Waits *waits, Task *task, int fd, Descriptor *descriptor)
{
    if (!descriptor_read(task->tid, fd, descriptor))
        return false;
    /*
     * A short wait is over by now, so the descriptor may have been reused. If it had the same link
     * both before and after the capture, we take it to have had that link during the capture.
     */
    g_autofree char *key = g_strdup_printf("%d:%d", task->process->pid, fd);
    if (g_strcmp0(g_hash_table_lookup(waits->last_links, key), descriptor->link) == 0)
        return true;
    if (g_hash_table_size(waits->last_links) >= MAX_LAST_LINKS) /* most are of ended processes */
        g_hash_table_remove_all(waits->last_links);
    g_hash_table_insert(waits->last_links, g_steal_pointer(&key), g_strdup(descriptor->link));
    return task_is_in_same_sleep(task);
}

char *descriptor_name(Waits *waits, const Descriptor *descriptor)
{
    if (descriptor->type == DESCRIPTOR_EVENT)
        return g_strstrip(g_strdelimit(g_strdup(strchr(descriptor->link, ':') + 1), "[]", ' '));
    if (descriptor->type != DESCRIPTOR_SOCKET)
        return g_strdup(descriptor->link);
    const Socket *socket = sockets_describe(waits->sockets, descriptor);
    return g_strdup_printf("%s %s", socket->protocol,
                           socket->address ? socket->address : descriptor->link);
}

const WaitObject *descriptor_object(Waits *waits, const Descriptor *descriptor)
{
    g_autofree char *name = descriptor_name(waits, descriptor);
    g_autofree char *identity =
        g_strdup_printf("%" PRIx64 " %" PRIx64 " %s", descriptor->device, descriptor->inode, name);
    return profile_wait_object(waits->profile, identity, name);
}

static bool is_other_end(const Descriptor *candidate, pid_t pid G_GNUC_UNUSED, const void *data)
{
    const PipeEnd *end = data;
    g_autofree char *info = descriptor_info(candidate);
    if (!info || candidate->device != end->own->device || candidate->inode != end->own->inode)
        return false;
    uint64_t flags = g_ascii_strtoull(procfs_field(info, "flags"), NULL, 8);
    return !(flags & O_PATH) && (flags & O_ACCMODE) != (end->flow == FLOW_IN ? O_RDONLY : O_WRONLY);
}

OpenerQuery pipe_end_query(const PipeEnd *end, pid_t waiter_pid)
{
    return (OpenerQuery){
        .link = end->own->link, .waiter_pid = waiter_pid, .accepts = is_other_end, .data = end};
}

static void add_peers(Waits *waits, const Task *task, const Descriptor *descriptor, Wait *wait)
{
    PipeEnd end = {descriptor, wait->flow};
    OpenerQuery query = pipe_end_query(&end, task->process->pid);
    g_autofree char *peer_link = NULL;
    if (descriptor->type == DESCRIPTOR_SOCKET) {
        uint64_t peer = sockets_describe(waits->sockets, descriptor)->peer_inode;
        peer_link = peer ? g_strdup_printf("socket:[%" PRIu64 "]", peer) : NULL;
        query = (OpenerQuery){.link = peer_link, .waiter_pid = task->process->pid};
    }
    if (query.link)
        holders_add_openers(waits, wait, &query);
}

Wait descriptor_wait(Waits *waits, Task *task, int fd, Flow flow)
{
    static const WaitKind kinds[] = {
        [DESCRIPTOR_FILE] = WAIT_FILE,
        [DESCRIPTOR_PIPE] = WAIT_PIPE,
        [DESCRIPTOR_SOCKET] = WAIT_SOCKET,
        [DESCRIPTOR_EVENT] = WAIT_EVENT,
    };
    g_auto(Descriptor) descriptor = {0};
    if (!descriptor_at_instant(waits, task, fd, &descriptor))
        return (Wait){.kind = WAIT_IO, .flow = flow};
    g_autofree char *key =
        g_strdup_printf("%d %" PRIx64 " %s", flow, descriptor.inode, descriptor.link);
    const Wait *known = wait_cache_find(&waits->holders, key);
    if (known)
        return *known;
    Wait wait = {.kind = kinds[descriptor.type],
                 .object = descriptor_object(waits, &descriptor),
                 .flow = flow};
    if (flow != FLOW_NONE && (wait.kind == WAIT_PIPE || wait.kind == WAIT_SOCKET))
        add_peers(waits, task, &descriptor, &wait);
    return *wait_cache_add(&waits->holders, key, profile_wait(waits->profile, wait));
}

Wait descriptor_pair_wait(Waits *waits, Task *task, int from, int to)
{
    Wait in = descriptor_wait(waits, task, from, FLOW_IN);
    Wait out = descriptor_wait(waits, task, to, FLOW_OUT);
    g_autofree char *function =
        in.kind == WAIT_PIPE && out.kind == WAIT_PIPE ? task_kernel_function(task) : NULL;
    if (function && g_str_has_prefix(function, "pipe_wait_"))
        return g_str_has_suffix(function, "readable") ? in : out;
    if (task->state != THREAD_SLEEPING || (in.kind == WAIT_FILE) == (out.kind == WAIT_FILE))
        return (Wait){.kind = WAIT_IO};
    return in.kind == WAIT_FILE ? out : in;
}

Wait path_wait(Waits *waits, Task *task, uint64_t address)
{
    char path[PATH_MAX];
    path[memory_read(task->tid, address, path, sizeof path - 1)] = '\0';
    g_autofree char *identity = g_strconcat("path ", path, NULL);
    bool is_known = path[0] && task_is_in_same_sleep(task);
    return (Wait){.kind = WAIT_FILE,
                  .object = is_known ? profile_wait_object(waits->profile, identity, path) : NULL};
}
