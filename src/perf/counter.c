#include "perf/counter.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "perf/breakpoint.h"

enum {
    MAX_ATTEMPTS = 20,
};

/* Adds the process's thread IDs to `tids`. Returns whether any was not there before. */
static bool list_threads(pid_t pid, GHashTable *tids)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);
    g_autoptr(GDir) directory = g_dir_open(path, 0, NULL);
    bool has_new = false;
    for (const char *name; directory && (name = g_dir_read_name(directory));)
        has_new |= g_hash_table_add(tids, GINT_TO_POINTER(g_ascii_strtoll(name, NULL, 10)));
    return has_new;
}

static bool open_each(Counter *counter, GHashTable *tids, struct perf_event_attr *attributes,
                      GError **error)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, tids);
    for (void *tid; g_hash_table_iter_next(&iterator, &tid, NULL);) {
        int fd = perf_event_open(attributes, GPOINTER_TO_INT(tid), -1);
        if (fd < 0 && errno != ESRCH) {
            breakpoint_set_error(errno, error);
            return false;
        }
        if (fd >= 0)
            g_array_append_val(counter->fds, fd);
    }
    return true;
}

/*
 * A thread that is created while the events are being opened may or may not have inherited one, so
 * in that case all are closed and opened again.
 */
bool counter_open(Counter *counter, pid_t pid, uint64_t address, bool with_forks, GError **error)
{
    struct perf_event_attr attributes = breakpoint_attributes(address);
    attributes.inherit = true;
    attributes.inherit_thread = !with_forks;
    for (int attempt = 1;; attempt++) {
        g_autoptr(GHashTable) tids = g_hash_table_new(NULL, NULL);
        counter->fds = g_array_new(false, false, sizeof(int));
        list_threads(pid, tids);
        if (!open_each(counter, tids, &attributes, error)) {
            counter_close(counter);
            return false;
        }
        counter->is_partial = list_threads(pid, tids);
        if (!counter->is_partial || attempt == MAX_ATTEMPTS)
            return true;
        counter_close(counter);
    }
}

void counter_start(const Counter *counter)
{
    for (unsigned i = 0; i < counter->fds->len; i++)
        ioctl(g_array_index(counter->fds, int, i), PERF_EVENT_IOC_ENABLE, 0);
}

uint64_t counter_close(Counter *counter)
{
    g_autoptr(GArray) fds = g_steal_pointer(&counter->fds);
    uint64_t count = 0;
    for (unsigned i = 0; fds && i < fds->len; i++) {
        count += perf_event_count(g_array_index(fds, int, i));
        close(g_array_index(fds, int, i));
    }
    return count;
}
