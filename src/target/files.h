/* Opening files whose paths come from a target, and so cannot be trusted. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

/* Where a process's paths lead, and whose rights it has. It outlives the process. */
typedef struct FileView FileView;

/* Returns NULL if the thread is gone. */
FileView *file_view_new(pid_t tid);
FileView *file_view_ref(FileView *view);
void file_view_unref(FileView *view);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FileView, file_view_unref)

/* Which root directory a path is taken from. */
typedef enum {
    TARGET_ROOT,
    OWN_ROOT,
} Root;

/*
 * These open a path for reading, and return -1 unless it is a regular file: opening a FIFO
 * could hang, and opening a device could do anything.
 */
int open_regular_file(const char *path);
int file_view_open(const FileView *view, Root root, const char *path);
/* Only if the process's user could read it too, so that root shows them no secret. */
int file_view_open_as_user(const FileView *view, Root root, const char *path);
