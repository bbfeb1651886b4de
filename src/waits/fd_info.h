/* What another process's file descriptor refers to, from /proc. The file is never opened. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef enum {
    DESCRIPTOR_FILE,
    DESCRIPTOR_PIPE, /* or a FIFO */
    DESCRIPTOR_SOCKET,
    DESCRIPTOR_EVENT, /* an eventfd, a timerfd or anything else with no inode of its own */
} DescriptorType;

typedef struct {
    pid_t tid;
    int fd;
    DescriptorType type;
    char *link; /* a path, or a name such as "pipe:[1234]" */
    uint64_t device, inode;
} Descriptor;

/*
 * Reads /proc/TID/fd/FD. Returns false if `fd` is closed. Clear `descriptor` either way. It uses
 * AT_STATX_DONT_SYNC, so an NFS or FUSE server that does not answer cannot block it.
 */
bool descriptor_read(pid_t tid, int fd, Descriptor *descriptor);
void descriptor_clear(Descriptor *descriptor);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Descriptor, descriptor_clear)

/* Returns the text of /proc/TID/fdinfo/FD, or NULL. The caller frees it. */
char *descriptor_info(const Descriptor *descriptor);
