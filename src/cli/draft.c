#include "cli/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "process/procfs.h"

enum {
    COPY_SIZE = 64 * 1024,
};

static bool is_old_file(const Draft *draft)
{
    struct stat opened, named;
    return fstat(draft->old_fd, &opened) == 0 &&
           fstatat(draft->directory, draft->name, &named, AT_SYMLINK_NOFOLLOW) == 0 &&
           opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

/* The kernel has followed the path's links under its own rules, and knows where they led. */
static void find_name(Draft *draft)
{
    g_autofree char *path = procfs_read_link("/proc/self/fd/%d", draft->old_fd);
    if (!path)
        return;
    g_autofree char *directory = g_path_get_dirname(path);
    draft->directory = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
    draft->name = g_path_get_basename(path);
    if (!is_old_file(draft))
        g_clear_pointer(&draft->name, g_free);
}

static void close_once(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

/* Whoever gave us such a path holds the file open, and would not see another in its place. */
static bool names_descriptor(const char *path)
{
    return g_str_has_prefix(path, "/dev/std") || g_str_has_prefix(path, "/dev/fd/") ||
           g_str_has_prefix(path, "/proc/");
}

int draft_open(Draft *draft, const char *path, int old_fd, bool is_new, bool is_private)
{
    *draft = (Draft){.directory = -1,
                     .old_fd = old_fd,
                     .mode = is_private ? 0600 : 0666,
                     .is_private = is_private};
    if (!names_descriptor(path))
        find_name(draft);
    if (is_new && draft->name && unlinkat(draft->directory, draft->name, 0) == 0)
        close_once(&draft->old_fd);
    int fd = draft->name
                 ? openat(draft->directory, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, draft->mode)
                 : -1;
    return fd >= 0 ? fd : memfd_create("draft", MFD_CLOEXEC);
}

void draft_clear(Draft *draft)
{
    g_clear_pointer(&draft->name, g_free);
    close_once(&draft->directory);
    close_once(&draft->old_fd);
}

/* Gives `fd` the old file's owner and mode. False if a new file would still differ from it. */
static bool imitate_old(const Draft *draft, int fd)
{
    struct stat old;
    return is_old_file(draft) && fstat(draft->old_fd, &old) == 0 && old.st_nlink <= 1 &&
           fgetxattr(draft->old_fd, "system.posix_acl_access", NULL, 0) < 0 &&
           fchown(fd, old.st_uid, old.st_gid) == 0 &&
           fchmod(fd, draft->is_private ? draft->mode : old.st_mode & ACCESSPERMS) == 0;
}

static bool link_as(const Draft *draft, int fd, const char *name)
{
    g_autofree char *own = g_strdup_printf("/proc/self/fd/%d", fd);
    return linkat(AT_FDCWD, own, draft->directory, name, AT_SYMLINK_FOLLOW) == 0;
}

/* A link cannot replace a file, so the draft has another name for an instant. */
static bool rename_over(const Draft *draft, int fd)
{
    if (draft->old_fd < 0 && link_as(draft, fd, draft->name))
        return true;
    g_autofree char *beside = g_strdup_printf(".stackshot-%08x", g_random_int());
    if ((draft->old_fd >= 0 && !imitate_old(draft, fd)) || !link_as(draft, fd, beside))
        return false;
    if (renameat(draft->directory, beside, draft->directory, draft->name) == 0)
        return true;
    unlinkat(draft->directory, beside, 0);
    return false;
}

static bool copy_range(int from, int to, off_t start, off_t end)
{
    char buffer[COPY_SIZE];
    while (start < end) {
        ssize_t size = pread(from, buffer, (size_t)MIN(end - start, COPY_SIZE), start);
        size = size > 0 ? pwrite(to, buffer, (size_t)size, start) : -1;
        if (size <= 0)
            return false;
        start += size;
    }
    return true;
}

/* The part beyond the old end goes first, so a full disk is found while that can be undone. */
static int overwrite(int from, int to)
{
    struct stat new, old;
    if (fstat(from, &new) != 0 || fstat(to, &old) != 0)
        return errno;
    if (!copy_range(from, to, old.st_size, new.st_size) || fdatasync(to) != 0) {
        int code = errno;
        return ftruncate(to, old.st_size) == 0 ? code : errno;
    }
    bool is_done = copy_range(from, to, 0, MIN(old.st_size, new.st_size)) &&
                   ftruncate(to, new.st_size) == 0 && lseek(to, 0, SEEK_END) >= 0 &&
                   dup3(to, from, O_CLOEXEC) >= 0;
    return is_done ? 0 : errno;
}

static int copy_in_place(Draft *draft, int fd)
{
    bool is_new = draft->old_fd < 0 && draft->name;
    if (is_new)
        draft->old_fd = openat(draft->directory, draft->name,
                               O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, draft->mode);
    if (draft->old_fd < 0)
        return errno;
    if (draft->is_private)
        fchmod(draft->old_fd, draft->mode);
    int code = overwrite(fd, draft->old_fd);
    if (code && is_new)
        unlinkat(draft->directory, draft->name, 0);
    return code;
}

int draft_install(Draft *draft, int fd)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    int code = draft->name && rename_over(draft, fd) ? 0 : copy_in_place(draft, fd);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    draft_clear(draft);
    return code;
}
