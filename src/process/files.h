/*
 * A FileView is the file system as a target process sees it: its root directory and its user's
 * credentials. Paths that come from a target cannot be trusted, so they are opened through here.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

/* Reference-counted. It stays usable after the process has exited. */
typedef struct FileView FileView;

/* The view of a live thread; NULL if the thread is gone. */
FileView *file_view_new(pid_t tid);
/*
 * The view of the user `uid` with `root` as its root directory, or stackshot's own root if `root`
 * is NULL. Returns NULL, with an error, if `root` cannot be opened.
 */
FileView *file_view_new_at(const char *root, uid_t uid, gid_t gid, GError **error);
FileView *file_view_ref(FileView *view);
void file_view_unref(FileView *view);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FileView, file_view_unref)

/* Strips the process's chroot directory, if any, from `path`. The result points into `path`. */
const char *file_view_inner_path(const FileView *view, const char *path);

/* The root directory in which a path is resolved: the target's or stackshot's. */
typedef enum {
    TARGET_ROOT,
    STACKSHOT_ROOT,
} Root;

/* The root in which the process's own paths resolve: STACKSHOT_ROOT if it shares stackshot's. */
Root file_view_process_root(const FileView *view);
/* The process's real user ID. */
uid_t file_view_uid(const FileView *view);
/* Text that is equal for two views if they open the same files. The caller frees it. */
char *file_view_key(const FileView *view);

/*
 * The functions below open a path for reading. They return -1 unless it is a regular file that is
 * not empty: opening a FIFO could hang, and opening a device could do anything.
 */
int open_regular_file(const char *path);
/* For a path that the user gave. On failure, the error says what is wrong with the path. */
int open_given_file(const char *path, GError **error);
/*
 * Resolves `path` in `root`, with stackshot's own credentials. TARGET_ROOT fails if the view has no
 * root of its own.
 */
int file_view_open(const FileView *view, Root root, const char *path);
/*
 * Like file_view_open, but a stackshot that runs as root takes on the credentials of the process's
 * user, so that it reveals no file that this user cannot read. For a process in a container or
 * chroot, paths in STACKSHOT_ROOT are opened as the user nobody.
 */
int file_view_open_as_user(const FileView *view, Root root, const char *path);
