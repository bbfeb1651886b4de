#include "process/listing.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/near_names.h"
#include "process/procfs.h"

enum {
    MAX_COMM_LENGTH = 15, /* TASK_COMM_LEN, less the NUL */
    MAX_ARGUMENT_BYTES = 4096,
};

GArray *pids_new(void)
{
    return g_array_new(false, false, sizeof(pid_t));
}

GArray *listing_all(void)
{
    GArray *pids = pids_new();
    g_autoptr(GDir) directory = g_dir_open("/proc", 0, NULL);
    for (const char *name; directory && (name = g_dir_read_name(directory));) {
        pid_t pid = (pid_t)g_ascii_strtoll(name, NULL, 10);
        if (pid > 0)
            g_array_append_val(pids, pid);
    }
    return pids;
}

/* A main thread that has exited is a zombie, though the other threads go on. */
static bool is_live(pid_t pid, ProcStat *stat)
{
    if (pid == getpid() || !procfs_read_stat(pid, stat) || stat->parent == getpid() ||
        stat->flags & TASK_FLAG_KERNEL_THREAD)
        return false;
    g_autofree char *status = stat->state == 'Z' ? procfs_read("/proc/%d/status", pid) : NULL;
    return stat->state != 'Z' || procfs_number(status, "Threads") > 1;
}

void listing_keep_live(GArray *pids)
{
    unsigned kept = 0;
    ProcStat stat;
    for (unsigned i = 0; i < pids->len; i++)
        if (is_live(g_array_index(pids, pid_t, i), &stat))
            g_array_index(pids, pid_t, kept++) = g_array_index(pids, pid_t, i);
    g_array_set_size(pids, kept);
}

static bool path_has_name(const char *path, const char *name)
{
    const char *slash = strrchr(path, '/');
    return g_str_equal(path, name) || (slash && g_str_equal(slash + 1, name));
}

/* A script's path comes after its interpreter's, and after an option if its #! line has one. */
static bool was_started_as(pid_t pid, const char *name)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/cmdline", pid);
    char text[MAX_ARGUMENT_BYTES + 1] = "";
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    ssize_t size = read(fd, text, MAX_ARGUMENT_BYTES);
    close(fd);
    const char *word = text;
    for (int i = 0; i < 3 && word - text < size; i++, word += strlen(word) + 1)
        if (path_has_name(word, name))
            return true;
    return false;
}

static bool executable_has_name(pid_t pid, const char *name)
{
    static const char replaced[] = " (deleted)"; /* as by an upgrade */
    g_autofree char *path = procfs_read_link("/proc/%d/exe", pid);
    if (path && g_str_has_suffix(path, replaced))
        path[strlen(path) - strlen(replaced)] = '\0';
    return path && path_has_name(path, name);
}

/* To read a command line can block on a stuck process, so that is only for a name that is cut. */
static bool has_name(pid_t pid, const char *comm, const char *name)
{
    return g_str_equal(comm, name) || executable_has_name(pid, name) ||
           (strlen(comm) == MAX_COMM_LENGTH && g_str_has_prefix(name, comm) &&
            was_started_as(pid, name));
}

static void set_no_such_name(const char *name, const GPtrArray *others, GError **error)
{
    g_autofree char *near = near_names(name, others);
    g_set_error(error, TARGET_ERROR, TARGET_ERROR_ENDED, "no process is named '%s'\n%s%s", name,
                near ? "Near names: " : "List the names with: ps -e", near ? near : "");
}

bool listing_add_named(const char *name, GArray *pids, GError **error)
{
    g_autoptr(GArray) all = listing_all();
    g_autoptr(GPtrArray) others = g_ptr_array_new_with_free_func(g_free);
    unsigned before = pids->len;
    for (unsigned i = 0; i < all->len; i++) {
        pid_t pid = g_array_index(all, pid_t, i);
        ProcStat stat;
        if (!is_live(pid, &stat))
            continue;
        if (has_name(pid, stat.name, name))
            g_array_append_val(pids, pid);
        else if (error)
            g_ptr_array_add(others, g_strdup(stat.name));
    }
    if (pids->len == before)
        set_no_such_name(name, others, error);
    return pids->len > before;
}

/* Returns a table from the ID of each parent to a list of its children. */
static GHashTable *index_children(void)
{
    GHashTable *index = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    g_autoptr(GArray) all = listing_all();
    for (unsigned i = 0; i < all->len; i++) {
        ProcStat stat;
        if (!procfs_read_stat(g_array_index(all, pid_t, i), &stat))
            continue;
        GArray *children = g_hash_table_lookup(index, GINT_TO_POINTER(stat.parent));
        if (!children)
            g_hash_table_insert(index, GINT_TO_POINTER(stat.parent), children = pids_new());
        g_array_append_val(children, g_array_index(all, pid_t, i));
    }
    return index;
}

void listing_add_descendants(GArray *pids)
{
    g_autoptr(GHashTable) index = index_children();
    g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < pids->len; i++)
        g_hash_table_add(listed, GINT_TO_POINTER(g_array_index(pids, pid_t, i)));
    for (unsigned i = 0; i < pids->len; i++) {
        const GArray *children =
            g_hash_table_lookup(index, GINT_TO_POINTER(g_array_index(pids, pid_t, i)));
        for (unsigned c = 0; children && c < children->len; c++)
            if (g_hash_table_add(listed, GINT_TO_POINTER(g_array_index(children, pid_t, c))))
                g_array_append_val(pids, g_array_index(children, pid_t, c));
    }
}

typedef struct {
    uint64_t start_ticks;
    pid_t pid;
} Birth;

static int by_birth(const void *left, const void *right)
{
    const Birth *a = left, *b = right;
    if (a->start_ticks != b->start_ticks)
        return a->start_ticks < b->start_ticks ? -1 : 1;
    return a->pid - b->pid;
}

void listing_sort_by_age(GArray *pids)
{
    g_autoptr(GArray) births = g_array_new(false, false, sizeof(Birth));
    for (unsigned i = 0; i < pids->len; i++) {
        Birth birth = {UINT64_MAX, g_array_index(pids, pid_t, i)};
        ProcStat stat;
        if (procfs_read_stat(birth.pid, &stat))
            birth.start_ticks = stat.start_ticks;
        g_array_append_val(births, birth);
    }
    g_array_sort(births, by_birth);
    for (unsigned i = 0; i < pids->len; i++)
        g_array_index(pids, pid_t, i) = g_array_index(births, Birth, i).pid;
}
