#include "target/unix_diag.h"

#include <fcntl.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "target/procfs.h"

struct UnixDiag {
    char *namespace; /* the one that `fd` was made for */
    int fd;
};

UnixDiag *unix_diag_new(void)
{
    return g_memdup2(&(UnixDiag){NULL, -1}, sizeof(UnixDiag));
}

static void disconnect(UnixDiag *diag)
{
    if (diag->fd >= 0)
        close(diag->fd);
    g_free(diag->namespace);
    *diag = (UnixDiag){NULL, -1};
}

void unix_diag_free(UnixDiag *diag)
{
    disconnect(diag);
    g_free(diag);
}

/* If the namespace cannot be entered, ours is asked. An inode is in only one, so nothing is lost.
 */
static void *open_in_namespace(void *tid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/ns/net", GPOINTER_TO_INT(tid));
    int namespace = open(path, O_RDONLY | O_CLOEXEC);
    if (namespace >= 0) {
        setns(namespace, CLONE_NEWNET);
        close(namespace);
    }
    return GINT_TO_POINTER(socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG));
}

/* A thread of its own enters the namespace, so that no other has to find its way back. */
static void connect_for(UnixDiag *diag, pid_t tid)
{
    g_autofree char *namespace = procfs_read_link("/proc/%d/ns/net", tid);
    if (g_strcmp0(namespace, diag->namespace) == 0)
        return;
    disconnect(diag);
    pthread_t thread;
    void *fd;
    if (pthread_create(&thread, NULL, open_in_namespace, GINT_TO_POINTER(tid)) == 0 &&
        pthread_join(thread, &fd) == 0)
        *diag = (UnixDiag){g_steal_pointer(&namespace), GPOINTER_TO_INT(fd)};
}

static char *name_from(const char *bytes, size_t size)
{
    return bytes[0] ? g_strndup(bytes, size) : g_strdup_printf("@%.*s", (int)size - 1, bytes + 1);
}

static UnixSocket parse_reply(const struct unix_diag_msg *message, int length)
{
    UnixSocket socket = {.listening = message->udiag_state == TCP_LISTEN};
    for (const struct rtattr *part = (const void *)(message + 1); RTA_OK(part, length);
         part = RTA_NEXT(part, length)) {
        if (part->rta_type == UNIX_DIAG_PEER && RTA_PAYLOAD(part) == sizeof(uint32_t))
            socket.peer_inode = *(const uint32_t *)RTA_DATA(part);
        else if (part->rta_type == UNIX_DIAG_NAME && RTA_PAYLOAD(part) > 0 && !socket.name)
            socket.name = name_from(RTA_DATA(part), RTA_PAYLOAD(part));
    }
    return socket;
}

UnixSocket unix_diag_ask(UnixDiag *diag, pid_t tid, uint64_t inode)
{
    connect_for(diag, tid);
    struct {
        struct nlmsghdr header;
        struct unix_diag_req body;
    } request = {
        {.nlmsg_len = sizeof request,
         .nlmsg_type = SOCK_DIAG_BY_FAMILY,
         .nlmsg_flags = NLM_F_REQUEST},
        {.sdiag_family = AF_UNIX,
         .udiag_ino = (uint32_t)inode,
         .udiag_show = UDIAG_SHOW_NAME | UDIAG_SHOW_PEER,
         .udiag_cookie = {~0U, ~0U}},
    };
    struct {
        struct nlmsghdr header;
        struct unix_diag_msg body;
        char attributes[512];
    } reply;
    /* The kernel answers inside the send. */
    ssize_t size = diag->fd >= 0 && send(diag->fd, &request, sizeof request, 0) > 0
                       ? recv(diag->fd, &reply, sizeof reply, MSG_DONTWAIT)
                       : -1;
    int length = (int)size - (int)(sizeof reply - sizeof reply.attributes);
    if (length < 0 || reply.header.nlmsg_type != SOCK_DIAG_BY_FAMILY ||
        reply.body.udiag_ino != inode)
        return (UnixSocket){0};
    return parse_reply(&reply.body, length);
}
