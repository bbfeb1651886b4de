#include "waits/evidence_reader.h"

#include <poll.h>
#include <signal.h>
#include <string.h>

#include "waits/channels.h"
#include "waits/children.h"
#include "waits/polls.h"

#define MAX_READ_NS (700 * NS_PER_MS)

enum {
    MAX_CHANNELS = 4096,   /* for each process */
    MAX_PEER_LOOKUPS = 64, /* likewise */
    MAX_CHILDREN = 256,
};

/* The state while one process is read. */
typedef struct {
    ChannelReader *channels;
    int64_t deadline;
    pid_t tid; /* of a thread that is alive */
    ProcessEvidence *evidence;
    GHashTable *epoll_lists; /* WatchList, by the set's descriptor */
    GHashTable *flows;       /* for each descriptor that is watched, its Flow */
    unsigned lookups;
} Reading;

static void add_watch(Reading *reading, WatchList *list, Watch watch)
{
    g_array_append_val(list->watches, watch);
    g_hash_table_insert(reading->flows, GINT_TO_POINTER(watch.fd), GINT_TO_POINTER(watch.flow));
}

/* Takes ownership of `fds` (struct pollfd), which is NULL if they could not be read. */
static WatchList *add_polled(Reading *reading, GArray *fds)
{
    WatchList *list = evidence_add_watch_list(reading->evidence);
    reading->evidence->is_complete &= fds && fds->len <= MAX_CHANNELS;
    for (unsigned i = 0; fds && i < MIN(fds->len, (unsigned)MAX_CHANNELS); i++) {
        const struct pollfd *entry = &g_array_index(fds, struct pollfd, i);
        add_watch(reading, list, (Watch){entry->fd, poll_flow(entry->events)});
    }
    if (fds)
        g_array_unref(fds);
    return list;
}

static WatchList *epoll_list(Reading *reading, int fd)
{
    WatchList *list = g_hash_table_lookup(reading->epoll_lists, GINT_TO_POINTER(fd));
    if (!list) {
        list = add_polled(reading, read_epoll_set(reading->tid, fd));
        g_hash_table_insert(reading->epoll_lists, GINT_TO_POINTER(fd), list);
    }
    return list;
}

/* The descriptor that a call other than a poll waits on; -1 if there is none. */
static int sole_descriptor(const LastWait *last, const char *syscall)
{
    WaitKind kind = last->wait->kind;
    if (kind != WAIT_ACCEPT && kind != WAIT_SOCKET && last->wait->flow == FLOW_NONE)
        return -1;
    if (g_str_equal(syscall, "splice") || g_str_equal(syscall, "copy_file_range"))
        return (int)last->call.args[last->wait->flow == FLOW_IN ? 0 : 2];
    return (int)last->call.args[g_str_equal(syscall, "sendfile") && last->wait->flow == FLOW_IN];
}

/* NULL if the thread waited on no descriptor. */
static WatchList *watch_list_of(Reading *reading, const LastWait *last)
{
    const char *syscall = last->task->process->arch->syscall_name(last->call.number);
    if (!syscall || last->wait->kind == WAIT_SLEEP)
        return NULL;
    if (g_str_has_prefix(syscall, "epoll"))
        return epoll_list(reading, (int)last->call.args[0]);
    if (strstr(syscall, "poll"))
        return add_polled(reading, read_poll_list(last->task, &last->call));
    if (strstr(syscall, "select"))
        return add_polled(reading, read_select_list(last->task, &last->call));
    /* io_uring can wait on any descriptor, and does not say which. */
    reading->evidence->is_complete &= last->wait->kind != WAIT_POLL;
    int fd = sole_descriptor(last, syscall);
    if (fd < 0)
        return NULL;
    WatchList *list = evidence_add_watch_list(reading->evidence);
    add_watch(reading, list, (Watch){fd, last->wait->flow});
    return list;
}

/* A search for the other end is slow, and a client that we only listen to is of no interest. */
static bool needs_peers(const Channel *channel, bool is_watched, Flow flow)
{
    if (!channel->peer_inode)
        return false;
    if (channel->kind == CHANNEL_LISTENER || channel->kind == CHANNEL_ACCEPTED)
        return channel->unread > 0 || channel->unsent > 0 || flow == FLOW_OUT;
    return is_watched;
}

static void add_channel(Reading *reading, int fd)
{
    g_auto(Descriptor) descriptor = {0};
    void *flow = NULL;
    bool is_watched =
        g_hash_table_lookup_extended(reading->flows, GINT_TO_POINTER(fd), NULL, &flow);
    if (!descriptor_read(reading->tid, fd, &descriptor) ||
        (!is_watched && descriptor.type != DESCRIPTOR_SOCKET))
        return;
    Channel channel = channel_read(reading->channels, &descriptor);
    if (needs_peers(&channel, is_watched, GPOINTER_TO_INT(flow)) &&
        reading->lookups++ < MAX_PEER_LOOKUPS)
        channel_find_peers(reading->channels, &descriptor, reading->evidence->pid,
                           GPOINTER_TO_INT(flow), &channel);
    g_array_append_val(reading->evidence->channels, channel);
}

static bool has_room(Reading *reading, unsigned count)
{
    bool has_more = count < MAX_CHANNELS && clock_now() < reading->deadline;
    reading->evidence->is_complete &= has_more;
    return has_more;
}

/* Returns a new array of the open descriptors (int), and reads each epoll set among them. */
static GArray *list_descriptors(Reading *reading)
{
    GArray *fds = g_array_new(false, false, sizeof(int));
    g_autofree char *path = g_strdup_printf("/proc/%d/fd", reading->tid);
    g_autoptr(GDir) directory = g_dir_open(path, 0, NULL);
    reading->evidence->is_complete &= directory != NULL;
    for (const char *name;
         directory && has_room(reading, fds->len) && (name = g_dir_read_name(directory));) {
        int fd = (int)g_ascii_strtoll(name, NULL, 10);
        g_autofree char *link = procfs_read_link("%s/%s", path, name);
        if (g_strcmp0(link, "anon_inode:[eventpoll]") == 0)
            epoll_list(reading, fd);
        g_array_append_val(fds, fd);
    }
    return fds;
}

static void read_signals_and_children(ProcessEvidence *evidence, const Task *task)
{
    g_autofree char *status = procfs_read("/proc/%d/status", task->tid);
    uint64_t caught = status ? procfs_signal_set(status, "SigCgt") : UINT64_MAX;
    evidence->parent = status ? (pid_t)procfs_number(status, "PPid") : 0;
    evidence->catches_alarm = caught & signal_bit(SIGALRM);
    evidence->awaits_signals = caught & CONTROL_SIGNALS;
    g_autoptr(GArray) children = task_children(task);
    g_array_append_vals(evidence->children, children->data,
                        MIN(children->len, (unsigned)MAX_CHILDREN));
}

static void read_process(Reading *reading, const LastWait *threads, unsigned count)
{
    g_autoptr(GHashTable) epoll_lists = g_hash_table_new(NULL, NULL);
    reading->epoll_lists = epoll_lists;
    g_autoptr(GHashTable) flows = g_hash_table_new(NULL, NULL);
    reading->flows = flows;
    reading->evidence->is_complete = true;
    read_signals_and_children(reading->evidence, threads[0].task);
    for (unsigned i = 0; i < count && has_room(reading, 0); i++) {
        WatchList *list = threads[i].wait ? watch_list_of(reading, &threads[i]) : NULL;
        if (list)
            g_array_append_val(list->tids, threads[i].task->tid);
    }
    g_autoptr(GArray) fds = list_descriptors(reading);
    for (unsigned i = 0; i < fds->len && has_room(reading, 0); i++)
        add_channel(reading, g_array_index(fds, int, i));
}

void waits_read_evidence(Waits *waits, const GArray *last_waits)
{
    g_autoptr(ChannelReader) channels = channel_reader_new(waits);
    const LastWait *all = (const LastWait *)last_waits->data;
    int64_t deadline = clock_now() + MAX_READ_NS;
    for (unsigned first = 0, end = 0; first < last_waits->len && clock_now() < deadline;
         first = end) {
        const Process *process = all[first].task->process;
        while (end < last_waits->len && all[end].task->process == process)
            end++;
        Reading reading = {
            .channels = channels,
            .deadline = deadline,
            .tid = process_live_tid(process),
            .evidence = evidence_add_process(profile_evidence(waits->profile), process->pid),
        };
        read_process(&reading, all + first, end - first);
    }
}
