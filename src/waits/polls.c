#include "waits/polls.h"

#include <poll.h>
#include <string.h>
#include <sys/epoll.h>

#include "waits/descriptors.h"
#include "waits/sleeps.h"

enum {
    MAX_POLLED_FDS = 65536,
    MAX_EXAMINED_FDS = 256,
    MAX_NAMED_FDS = 3,
    /*
     * Reading an epoll set's fdinfo holds the set's mutex, so a large one would delay the target.
     */
    MAX_FD_TABLE_SIZE_FOR_EPOLL = 4096,
    SELECT_SETS = 2, /* readfds and writefds */
};

static int by_name(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

/* The category to count a descriptor in. NULL for a listening socket, which is named instead. */
static char *category_of(Waits *waits, const Descriptor *descriptor)
{
    if (descriptor->type == DESCRIPTOR_EVENT)
        return descriptor_name(waits, descriptor);
    if (descriptor->type != DESCRIPTOR_SOCKET)
        return g_strdup(descriptor->type == DESCRIPTOR_PIPE ? "pipe" : "file");
    const Socket *socket = sockets_describe(waits->sockets, descriptor);
    return socket->listening ? NULL : g_strdup_printf("%s socket", socket->protocol);
}

static void add_counts(GPtrArray *parts, GPtrArray *categories)
{
    g_ptr_array_sort(categories, by_name);
    for (unsigned first = 0, end = 0; first < categories->len; first = end) {
        while (end < categories->len &&
               g_str_equal(categories->pdata[end], categories->pdata[first]))
            end++;
        g_ptr_array_add(parts,
                        g_strdup_printf("%u %s%s", end - first, (char *)categories->pdata[first],
                                        end - first > 1 ? "s" : ""));
    }
}

/* Returns a summary such as "TCP 0.0.0.0:6379, 50 TCP sockets, 1 pipe". */
static char *summary_of(Waits *waits, const Task *task, const GArray *fds)
{
    g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) categories = g_ptr_array_new_with_free_func(g_free);
    for (unsigned i = 0; i < MIN(fds->len, (unsigned)MAX_EXAMINED_FDS); i++) {
        g_auto(Descriptor) descriptor = {0};
        if (!descriptor_read(task->tid, g_array_index(fds, struct pollfd, i).fd, &descriptor))
            continue;
        char *category = fds->len > MAX_NAMED_FDS ? category_of(waits, &descriptor) : NULL;
        if (!category && parts->len < MAX_NAMED_FDS)
            g_ptr_array_add(parts, descriptor_name(waits, &descriptor));
        else
            g_ptr_array_add(categories, category ? category : g_strdup("more listener"));
    }
    unsigned left = fds->len - parts->len - categories->len;
    add_counts(parts, categories);
    if (left)
        g_ptr_array_add(parts, g_strdup_printf("%u not examined", left));
    g_ptr_array_add(parts, NULL);
    return g_strjoinv(", ", (char **)parts->pdata);
}

/* A process that can write to a pipe that it polls wakes itself by it. Forks only inherit it. */
static void drop_forks(Wait *wait, const Process *process)
{
    const Holder *own = NULL;
    for (const Holder *holder = wait->holders; holder < wait->holders + wait->holder_count;
         holder++) {
        if (g_strcmp0(holder->program, process_name(process)) != 0)
            return;
        own = holder->pid == process->pid ? holder : own;
    }
    if (own) {
        Holder kept = *own;
        memset(wait->holders, 0, sizeof wait->holders);
        wait->holders[0] = kept;
        wait->holder_count = 1;
    }
}

Flow poll_flow(int events)
{
    events &= POLLIN | POLLOUT;
    return events == POLLIN ? FLOW_IN : events == POLLOUT ? FLOW_OUT : FLOW_NONE;
}

/* Polling one descriptor is like reading or writing it, so its other end is looked up too. */
static Wait single_wait(Waits *waits, Task *task, const struct pollfd *fds)
{
    Flow flow = poll_flow(fds->events);
    Wait wait = descriptor_wait(waits, task, fds->fd, flow);
    if (wait.kind == WAIT_PIPE && flow == FLOW_IN)
        drop_forks(&wait, task->process);
    wait.kind = WAIT_POLL;
    return wait;
}

static Wait fd_list_wait(Waits *waits, Task *task, const GArray *fds)
{
    if (fds->len == 1)
        return single_wait(waits, task, (const struct pollfd *)fds->data);
    g_autofree char *summary = fds->len ? summary_of(waits, task, fds) : g_strdup("nothing");
    return (Wait){.kind = WAIT_POLL,
                  .object = profile_wait_object(waits->profile, summary, summary)};
}

static GArray *fd_list_new(void)
{
    return g_array_new(false, true, sizeof(struct pollfd));
}

/*
 * Lines of fdinfo are "tfd:        5 events:       19 data: …". EPOLLIN equals POLLIN, and so on.
 */
GArray *read_epoll_set(pid_t tid, int fd)
{
    g_autofree char *status = procfs_read("/proc/%d/status", tid);
    if (!status || procfs_number(status, "FDSize") > MAX_FD_TABLE_SIZE_FOR_EPOLL)
        return NULL;
    g_autofree char *info = descriptor_info(&(Descriptor){.tid = tid, .fd = fd});
    GArray *fds = info ? fd_list_new() : NULL;
    for (char *at = info; at && (at = strstr(at, "\ntfd:"));) {
        struct pollfd entry = {.fd = (int)g_ascii_strtoll(at + strlen("\ntfd:"), &at, 10)};
        uint64_t events = g_str_has_prefix(at, " events:")
                              ? g_ascii_strtoull(at + strlen(" events:"), NULL, 16)
                              : 0;
        /* An edge-triggered EPOLLOUT stays set when there is nothing to write. */
        entry.events = (short)(events & EPOLLET && events & EPOLLOUT ? events | EPOLLIN : events);
        g_array_append_val(fds, entry);
    }
    return fds;
}

/* `list` is NULL for an epoll set, which is read only if its summary is not in the cache. */
static Wait cached_summary_wait(Waits *waits, Task *task, const char *key, GArray *list)
{
    const Wait *known = wait_cache_find(&waits->poll_summaries, key);
    if (known || !budget_allows(&waits->poll_summary_budget))
        return known ? *known : (Wait){.kind = WAIT_POLL};
    int64_t start = clock_now();
    g_autoptr(GArray) fds =
        list ? g_array_ref(list) : read_epoll_set(task->tid, (int)task->call.args[0]);
    Wait wait = fds ? fd_list_wait(waits, task, fds) : (Wait){.kind = WAIT_POLL};
    budget_charge(&waits->poll_summary_budget, start);
    return *wait_cache_add(&waits->poll_summaries, key, profile_wait(waits->profile, wait));
}

/*
 * Finds the only descriptor in a short list that is polled for POLLOUT alone. An idle thread does
 * not wait to write, so that is the real wait, and the others are there to interrupt it.
 */
static const struct pollfd *find_sole_output(const GArray *fds)
{
    const struct pollfd *found = NULL;
    unsigned count = 0;
    for (unsigned i = 0; fds->len <= MAX_NAMED_FDS && i < fds->len; i++) {
        const struct pollfd *entry = &g_array_index(fds, struct pollfd, i);
        if (poll_flow(entry->events) == FLOW_OUT) {
            found = entry;
            count++;
        }
    }
    return count == 1 ? found : NULL;
}

static Wait poll_or_select_wait(Waits *waits, Task *task, GArray *fds)
{
    const struct pollfd *output = find_sole_output(fds);
    if (output)
        return descriptor_wait(waits, task, output->fd, FLOW_OUT);
    if (fds->len <= 1)
        return fds->len ? fd_list_wait(waits, task, fds) : poll_without_fds_wait(waits, task);
    g_autoptr(GBytes) bytes = g_bytes_new_static(fds->data, fds->len * sizeof(struct pollfd));
    g_autofree char *key =
        g_strdup_printf("%d list %u %x", task->process->pid, fds->len, g_bytes_hash(bytes));
    return cached_summary_wait(waits, task, key, fds);
}

GArray *read_poll_list(Task *task, const Syscall *call)
{
    unsigned count = (unsigned)call->args[1];
    g_autofree struct pollfd *entries = g_new(struct pollfd, MIN(count, (unsigned)MAX_POLLED_FDS));
    if (count > MAX_POLLED_FDS ||
        (count && !task_read_memory(task, call->args[0], entries, count * sizeof *entries)))
        return NULL;
    GArray *fds = fd_list_new();
    for (unsigned i = 0; i < count; i++)
        if (entries[i].fd >= 0)
            g_array_append_vals(fds, &(struct pollfd){entries[i].fd, entries[i].events, 0}, 1);
    return fds;
}

GArray *read_select_list(Task *task, const Syscall *call)
{
    unsigned count = (unsigned)call->args[0];
    if (count > MAX_POLLED_FDS)
        return NULL;
    size_t size = (count + 7) / 8;
    g_autofree uint8_t *sets = g_malloc0_n(SELECT_SETS, size);
    for (unsigned set = 0; size && set < SELECT_SETS; set++) {
        uint64_t address = call->args[1 + set];
        if (address && !task_read_memory(task, address, sets + set * size, size))
            return NULL;
    }
    GArray *fds = fd_list_new();
    for (unsigned fd = 0; fd < count; fd++) {
        int events = (sets[fd / 8] >> fd % 8 & 1 ? POLLIN : 0) |
                     (sets[size + fd / 8] >> fd % 8 & 1 ? POLLOUT : 0);
        if (events)
            g_array_append_vals(fds, &(struct pollfd){(int)fd, (short)events, 0}, 1);
    }
    return fds;
}

Wait poll_wait(Waits *waits, Task *task)
{
    g_autoptr(GArray) fds = read_poll_list(task, &task->call);
    return fds ? poll_or_select_wait(waits, task, fds) : (Wait){.kind = WAIT_POLL};
}

Wait select_wait(Waits *waits, Task *task)
{
    g_autoptr(GArray) fds = read_select_list(task, &task->call);
    /* The kernel clears the sets when the call times out. */
    bool is_known = fds && (fds->len > 0 || (unsigned)task->call.args[0] == 0);
    return is_known ? poll_or_select_wait(waits, task, fds) : (Wait){.kind = WAIT_POLL};
}

Wait epoll_set_wait(Waits *waits, Task *task)
{
    g_autofree char *key =
        g_strdup_printf("%d epoll %d", task->process->pid, (int)task->call.args[0]);
    return cached_summary_wait(waits, task, key, NULL);
}
