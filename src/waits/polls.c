#include "waits/polls.h"

#include <poll.h>
#include <string.h>

#include "waits/descriptors.h"
#include "waits/sleeps.h"

enum {
    MOST_WATCHED = 65536,
    MOST_EXAMINED = 256,
    MOST_NAMED = 3,
    /* Listing an epoll set holds its lock, which the target needs. */
    LARGEST_TABLE_FOR_EPOLL = 4096,
    SELECT_SETS = 2,
};

static int by_name(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

/* What to count it as. NULL for a listener, whose address is what tells one server from another. */
static char *sort_of(Waits *waits, const Descriptor *descriptor)
{
    if (descriptor->type == DESCRIPTOR_EVENT)
        return descriptor_name(waits, descriptor);
    if (descriptor->type != DESCRIPTOR_SOCKET)
        return g_strdup(descriptor->type == DESCRIPTOR_PIPE ? "pipe" : "file");
    const Socket *socket = sockets_describe(waits->sockets, descriptor);
    return socket->listening ? NULL : g_strdup_printf("%s socket", socket->protocol);
}

static void add_counts(GPtrArray *parts, GPtrArray *sorts)
{
    g_ptr_array_sort(sorts, by_name);
    for (unsigned first = 0, end = 0; first < sorts->len; first = end) {
        while (end < sorts->len && g_str_equal(sorts->pdata[end], sorts->pdata[first]))
            end++;
        g_ptr_array_add(parts, g_strdup_printf("%u %s%s", end - first, (char *)sorts->pdata[first],
                                               end - first > 1 ? "s" : ""));
    }
}

/* As "TCP 0.0.0.0:6379, 50 TCP sockets, 1 pipe". */
static char *digest_of(Waits *waits, const Task *task, const GArray *watched)
{
    g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) sorts = g_ptr_array_new_with_free_func(g_free);
    for (unsigned i = 0; i < MIN(watched->len, (unsigned)MOST_EXAMINED); i++) {
        g_auto(Descriptor) descriptor = {0};
        if (!descriptor_read(task->tid, g_array_index(watched, struct pollfd, i).fd, &descriptor))
            continue;
        char *sort = watched->len > MOST_NAMED ? sort_of(waits, &descriptor) : NULL;
        if (!sort && parts->len < MOST_NAMED)
            g_ptr_array_add(parts, descriptor_name(waits, &descriptor));
        else
            g_ptr_array_add(sorts, sort ? sort : g_strdup("more listener"));
    }
    unsigned left = watched->len - parts->len - sorts->len;
    add_counts(parts, sorts);
    if (left)
        g_ptr_array_add(parts, g_strdup_printf("%u not examined", left));
    g_ptr_array_add(parts, NULL);
    return g_strjoinv(", ", (char **)parts->pdata);
}

/* One descriptor is as good as a read or a write, and so has another end. */
static Wait single_wait(Waits *waits, Task *task, const struct pollfd *watched)
{
    int events = watched->events & (POLLIN | POLLOUT);
    Flow flow = events == POLLIN ? FLOW_IN : events == POLLOUT ? FLOW_OUT : FLOW_NONE;
    Wait wait = descriptor_wait(waits, task, watched->fd, flow);
    wait.kind = WAIT_POLL;
    return wait;
}

static Wait watched_wait(Waits *waits, Task *task, const GArray *watched)
{
    if (watched->len == 1)
        return single_wait(waits, task, (const struct pollfd *)watched->data);
    g_autofree char *digest = watched->len ? digest_of(waits, task, watched) : g_strdup("nothing");
    return (Wait){.kind = WAIT_POLL, .object = profile_wait_object(waits->profile, digest, digest)};
}

static GArray *watched_new(void)
{
    return g_array_new(false, true, sizeof(struct pollfd));
}

/* Lines are "tfd:        5 events:       19 data: …", and epoll's events are poll's. */
static GArray *read_epoll_set(const Task *task)
{
    g_autofree char *status = procfs_read("/proc/%d/status", task->tid);
    if (!status || procfs_number(status, "FDSize") > LARGEST_TABLE_FOR_EPOLL)
        return NULL;
    g_autofree char *info =
        descriptor_info(&(Descriptor){.tid = task->tid, .fd = (int)task->call.args[0]});
    GArray *watched = info ? watched_new() : NULL;
    for (char *at = info; at && (at = strstr(at, "\ntfd:"));) {
        struct pollfd entry = {.fd = (int)g_ascii_strtoll(at + strlen("\ntfd:"), &at, 10)};
        if (g_str_has_prefix(at, " events:"))
            entry.events = (short)g_ascii_strtoull(at + strlen(" events:"), NULL, 16);
        g_array_append_val(watched, entry);
    }
    return watched;
}

/* `list` is NULL for an epoll set, which is read only if it is not among the recent. */
static Wait digest_wait(Waits *waits, Task *task, const char *key, GArray *list)
{
    const Wait *known = recent_find(&waits->digests, key);
    if (known || !budget_allows(&waits->digest_budget))
        return known ? *known : (Wait){.kind = WAIT_POLL};
    int64_t start = clock_now();
    g_autoptr(GArray) watched = list ? g_array_ref(list) : read_epoll_set(task);
    Wait wait = watched ? watched_wait(waits, task, watched) : (Wait){.kind = WAIT_POLL};
    budget_charge(&waits->digest_budget, start);
    return *recent_keep(&waits->digests, key, profile_wait(waits->profile, wait));
}

/* Nobody waits to write for want of work. The others are the means to interrupt such a wait. */
static const struct pollfd *find_sole_output(const GArray *watched)
{
    const struct pollfd *found = NULL;
    unsigned count = 0;
    for (unsigned i = 0; watched->len <= MOST_NAMED && i < watched->len; i++) {
        const struct pollfd *entry = &g_array_index(watched, struct pollfd, i);
        if ((entry->events & (POLLIN | POLLOUT)) == POLLOUT) {
            found = entry;
            count++;
        }
    }
    return count == 1 ? found : NULL;
}

static Wait list_wait(Waits *waits, Task *task, GArray *watched)
{
    const struct pollfd *output = find_sole_output(watched);
    if (output)
        return descriptor_wait(waits, task, output->fd, FLOW_OUT);
    if (watched->len <= 1)
        return watched->len ? watched_wait(waits, task, watched) : empty_poll_wait(waits, task);
    g_autoptr(GBytes) bytes =
        g_bytes_new_static(watched->data, watched->len * sizeof(struct pollfd));
    g_autofree char *key =
        g_strdup_printf("%d list %u %x", task->process->pid, watched->len, g_bytes_hash(bytes));
    return digest_wait(waits, task, key, watched);
}

Wait poll_wait(Waits *waits, Task *task)
{
    unsigned count = (unsigned)task->call.args[1];
    g_autofree struct pollfd *entries = g_new(struct pollfd, MIN(count, (unsigned)MOST_WATCHED));
    if (count > MOST_WATCHED ||
        (count && !task_read_memory(task, task->call.args[0], entries, count * sizeof *entries)))
        return (Wait){.kind = WAIT_POLL};
    g_autoptr(GArray) watched = watched_new();
    for (unsigned i = 0; i < count; i++)
        if (entries[i].fd >= 0)
            g_array_append_vals(watched, &(struct pollfd){entries[i].fd, entries[i].events, 0}, 1);
    return list_wait(waits, task, watched);
}

Wait select_wait(Waits *waits, Task *task)
{
    unsigned count = (unsigned)task->call.args[0];
    if (count > MOST_WATCHED)
        return (Wait){.kind = WAIT_POLL};
    size_t size = (count + 7) / 8;
    g_autofree uint8_t *sets = g_malloc0_n(SELECT_SETS, size);
    for (unsigned set = 0; size && set < SELECT_SETS; set++) {
        uint64_t address = task->call.args[1 + set];
        if (address && !task_read_memory(task, address, sets + set * size, size))
            return (Wait){.kind = WAIT_POLL};
    }
    g_autoptr(GArray) watched = watched_new();
    for (unsigned fd = 0; fd < count; fd++) {
        int events = (sets[fd / 8] >> fd % 8 & 1 ? POLLIN : 0) |
                     (sets[size + fd / 8] >> fd % 8 & 1 ? POLLOUT : 0);
        if (events)
            g_array_append_vals(watched, &(struct pollfd){(int)fd, (short)events, 0}, 1);
    }
    return count && !watched->len ? (Wait){.kind = WAIT_POLL} : list_wait(waits, task, watched);
}

Wait epoll_set_wait(Waits *waits, Task *task)
{
    g_autofree char *key =
        g_strdup_printf("%d epoll %d", task->process->pid, (int)task->call.args[0]);
    return digest_wait(waits, task, key, NULL);
}
