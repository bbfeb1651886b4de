#include "process/files.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"
#include "process/procfs.h"

enum {
    NOBODY = 65534,
};

typedef struct {
    uid_t uid;
    gid_t gid;
    GArray *groups; /* gid_t */
} Credentials;

struct FileView {
    int root;         /* -1 if it is stackshot's own root, or cannot be opened */
    char *root_path;  /* the root's path as stackshot sees it; NULL if unknown */
    bool is_confined; /* a live process whose root or mount namespace is not ours */
    Credentials user;
    uint64_t mount_namespace; /* 0 unless it is confined */
};

static Credentials parse_credentials(const char *status)
{
    Credentials credentials = {
        .uid = (uid_t)procfs_number(status, "Uid"),
        .gid = (gid_t)procfs_number(status, "Gid"),
        .groups = g_array_new(false, false, sizeof(gid_t)),
    };
    procfs_parse_numbers(procfs_field(status, "Groups"), credentials.groups);
    return credentials;
}

static bool shares_our_root(pid_t tid)
{
    g_autofree char *root = procfs_read_link("/proc/%d/root", tid);
    g_autofree char *theirs = procfs_read_link("/proc/%d/ns/mnt", tid);
    g_autofree char *ours = procfs_read_link("/proc/self/ns/mnt");
    return g_strcmp0(root, "/") == 0 && g_strcmp0(theirs, ours) == 0;
}

FileView *file_view_new(pid_t tid)
{
    g_autofree char *status = procfs_read("/proc/%d/status", tid);
    if (!status)
        return NULL;
    g_autofree char *root = g_strdup_printf("/proc/%d/root", tid);
    FileView *view = g_atomic_rc_box_new(FileView);
    view->root = shares_our_root(tid) ? -1 : open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);
    view->root_path = procfs_read_link("%s", root);
    view->is_confined = view->root >= 0;
    view->user = parse_credentials(status);
    g_autofree char *namespace = g_strdup_printf("/proc/%d/ns/mnt", tid);
    struct stat info;
    view->mount_namespace = view->is_confined && stat(namespace, &info) == 0 ? info.st_ino : 0;
    return view;
}

FileView *file_view_new_at(const char *root, uid_t uid, gid_t gid, GError **error)
{
    int fd = root ? open(root, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
    if (root && fd < 0) {
        g_set_error(error, TARGET_ERROR, TARGET_ERROR_FAILED,
                    "cannot open %s: %s\nGive the directory that stands for the process's /.", root,
                    g_strerror(errno));
        return NULL;
    }
    FileView *view = g_atomic_rc_box_new(FileView);
    *view = (FileView){fd, NULL, false, {uid, gid, g_array_new(false, false, sizeof(gid_t))}, 0};
    return view;
}

const char *file_view_inner_path(const FileView *view, const char *path)
{
    size_t length = view->root_path ? strlen(view->root_path) : 0;
    return length > 1 && g_str_has_prefix(path, view->root_path) && path[length] == '/'
               ? path + length
               : path;
}

FileView *file_view_ref(FileView *view)
{
    return g_atomic_rc_box_acquire(view);
}

Root file_view_process_root(const FileView *view)
{
    return view->root >= 0 ? TARGET_ROOT : STACKSHOT_ROOT;
}

uid_t file_view_uid(const FileView *view)
{
    return view->user.uid;
}

static void file_view_clear(void *data)
{
    FileView *view = data;
    if (view->root >= 0)
        close(view->root);
    g_free(view->root_path);
    g_array_unref(view->user.groups);
}

void file_view_unref(FileView *view)
{
    g_atomic_rc_box_release_full(view, file_view_clear);
}

/*
 * An absolute link such as /lib -> /usr/lib must resolve inside `root`. That takes openat2 with
 * RESOLVE_IN_ROOT, which Linux has from 5.6.
 */
static int find_in_root(int root, const char *path)
{
    struct open_how how = {.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT};
    int handle = (int)syscall(SYS_openat2, root, path, &how, sizeof how);
    return handle < 0 && (errno == ENOSYS || errno == EPERM)
               ? openat(root, path + 1, O_PATH | O_CLOEXEC)
               : handle;
}

/* Closes `handle`, an O_PATH descriptor, which gives the file's type without opening the file. */
static int open_if_regular(int handle)
{
    if (handle < 0)
        return -1;
    struct stat info;
    int fd = -1;
    if (fstat(handle, &info) == 0 && S_ISREG(info.st_mode) && info.st_size > 0) {
        g_autofree char *reopen = g_strdup_printf("/proc/thread-self/fd/%d", handle);
        fd = open(reopen, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    }
    close(handle);
    return fd;
}

int open_regular_file(const char *path)
{
    return open_if_regular(open(path, O_PATH | O_CLOEXEC));
}

int open_given_file(const char *path, GError **error)
{
    struct stat info;
    int fd = open_regular_file(path);
    if (fd >= 0)
        return fd;
    const char *cause = stat(path, &info) < 0 || access(path, R_OK) < 0 ? g_strerror(errno)
                        : S_ISREG(info.st_mode)                         ? "it is empty"
                                                : "it is not a regular file";
    g_set_error(error, TARGET_ERROR, TARGET_ERROR_FAILED,
                "cannot read %s: %s\nCheck the path, and that you may read it.", path, cause);
    return -1;
}

int file_view_open(const FileView *view, Root root, const char *path)
{
    if (root == STACKSHOT_ROOT)
        return open_regular_file(path);
    return view->root >= 0 && path[0] == '/' ? open_if_regular(find_in_root(view->root, path)) : -1;
}

/* These calls affect only the calling thread. glibc's setgroups would change every thread. */
static bool set_fs_credentials(const Credentials *credentials)
{
    long grouped = syscall(SYS_setgroups, credentials->groups->len, credentials->groups->data);
    setfsgid(credentials->gid);
    setfsuid(credentials->uid);
    return grouped == 0 && (uid_t)setfsuid((uid_t)-1) == credentials->uid;
}

int file_view_open_as_user(const FileView *view, Root root, const char *path)
{
    g_autoptr(GArray) no_groups = g_array_new(false, false, sizeof(gid_t));
    Credentials user = root == STACKSHOT_ROOT && view->is_confined
                           ? (Credentials){NOBODY, NOBODY, no_groups}
                           : view->user;
    if (geteuid() != 0 || user.uid == 0)
        return file_view_open(view, root, path);
    g_autofree char *status = procfs_read("/proc/thread-self/status");
    if (!status)
        return -1;
    Credentials own = parse_credentials(status);
    own.uid = geteuid();
    own.gid = getegid();
    int fd = set_fs_credentials(&user) ? file_view_open(view, root, path) : -1;
    set_fs_credentials(&own);
    g_array_unref(own.groups);
    return fd;
}

char *file_view_key(const FileView *view)
{
    struct stat root = {0};
    if (view->root >= 0)
        fstat(view->root, &root);
    GString *key = g_string_new(NULL);
    g_string_printf(key, "%ju %ju %ju %u %u", (uintmax_t)view->mount_namespace,
                    (uintmax_t)root.st_dev, (uintmax_t)root.st_ino, view->user.uid, view->user.gid);
    for (unsigned i = 0; i < view->user.groups->len; i++)
        g_string_append_printf(key, " %u", g_array_index(view->user.groups, gid_t, i));
    return g_string_free(key, false);
}
