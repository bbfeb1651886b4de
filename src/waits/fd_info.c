#include "waits/fd_info.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "process/procfs.h"

bool descriptor_read(pid_t tid, int fd, Descriptor *descriptor)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", tid, fd);
    *descriptor = (Descriptor){.tid = tid, .fd = fd, .link = g_file_read_link(path, NULL)};
    if (!descriptor->link)
        return false;
    struct statx info;
    if (statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_TYPE | STATX_INO, &info) < 0)
        info = (struct statx){0};
    descriptor->device = makedev(info.stx_dev_major, info.stx_dev_minor);
    descriptor->inode = info.stx_ino;
    descriptor->type = g_str_has_prefix(descriptor->link, "anon_inode:") ? DESCRIPTOR_EVENT
                       : S_ISFIFO(info.stx_mode)                         ? DESCRIPTOR_PIPE
                       : S_ISSOCK(info.stx_mode)                         ? DESCRIPTOR_SOCKET
                                                                         : DESCRIPTOR_FILE;
    return true;
}

void descriptor_clear(Descriptor *descriptor)
{
    g_clear_pointer(&descriptor->link, g_free);
}

char *descriptor_info(const Descriptor *descriptor)
{
    return procfs_read("/proc/%d/fdinfo/%d", descriptor->tid, descriptor->fd);
}
