#include "target/files.h"

#include <fcntl.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "target/procfs.h"

typedef struct {
    uid_t uid;
    gid_t gid;
    GArray *groups; /* gid_t */
} Credentials;

struct FileView {
    int root; /* -1 if it is stackshot's own root, or out of reach */
    Credentials user;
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
    view->user = parse_credentials(status);
    return view;
}

FileView *file_view_ref(FileView *view)
{
    return g_atomic_rc_box_acquire(view);
}

static void file_view_clear(void *data)
{
    FileView *view = data;
    if (view->root >= 0)
        close(view->root);
    g_array_unref(view->user.groups);
}

void file_view_unref(FileView *view)
{
    g_atomic_rc_box_release_full(view, file_view_clear);
}

/* O_PATH opens nothing, so the file's type is known before it is really opened. */
static int open_regular_at(int directory, const char *path)
{
    int handle = openat(directory, path, O_PATH | O_CLOEXEC);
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
    return open_regular_at(AT_FDCWD, path);
}

int file_view_open(const FileView *view, Root root, const char *path)
{
    if (root == OWN_ROOT)
        return open_regular_file(path);
    return view->root >= 0 && path[0] == '/' ? open_regular_at(view->root, path + 1) : -1;
}

/* These calls change only the calling thread. glibc's setgroups would change them all. */
static bool act_as(const Credentials *credentials)
{
    long grouped = syscall(SYS_setgroups, credentials->groups->len, credentials->groups->data);
    setfsgid(credentials->gid);
    setfsuid(credentials->uid);
    return grouped == 0 && (uid_t)setfsuid((uid_t)-1) == credentials->uid;
}

int file_view_open_as_user(const FileView *view, Root root, const char *path)
{
    if (geteuid() != 0 || view->user.uid == 0)
        return file_view_open(view, root, path);
    g_autofree char *status = procfs_read("/proc/thread-self/status");
    if (!status)
        return -1;
    Credentials own = parse_credentials(status);
    own.uid = geteuid();
    own.gid = getegid();
    int fd = act_as(&view->user) ? file_view_open(view, root, path) : -1;
    act_as(&own);
    g_array_unref(own.groups);
    return fd;
}
