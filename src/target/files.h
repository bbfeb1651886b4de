/* Opening files whose paths come from a target, and so cannot be trusted. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

/* Where a process's paths lead, and whose rights it has. It outlives the process. */
typedef struct FileView FileView;

/* Returns NULL if the thread is gone. */
FileView *file_view_new(pid_t tid);
/* The view of that user from `root`, or from our own if that is NULL. */
FileView *file_view_new_at(const char *root, uid_t uid, gid_t gid, GError **error);
FileView *file_view_ref(FileView *view);
void file_view_unref(FileView *view);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FileView, file_view_unref)

/* `path` as the process itself would write it, if it is in a chroot. It points into `path`. */
const char *file_view_inner_path(const FileView *view, const char *path);

/* Which root directory a path is taken from. */
typedef enum {
    TARGET_ROOT,
    OWN_ROOT,
} Root;

/* The root that the process itself sees, and its user. */
Root file_view_own_root(const FileView *view);
uid_t file_view_uid(const FileView *view);

/*
 * These open a path for reading, and return -1 unless it is a regular file: opening a FIFO
 * could hang, and opening a device could do anything.
 */
int open_regular_file(const char *path);
/* For a path that the user gave, with an error that says what is wrong with it. */
int open_given_file(const char *path, GError **error);
int file_view_open(const FileView *view, Root root, const char *path);
/*
 * Only if the process's user could read it too, so that root shows them no secret. Outside a
 * container or chroot, its user has no more rights than anyone.
 */
int file_view_open_as_user(const FileView *view, Root root, const char *path);
