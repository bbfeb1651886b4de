/*
 * exact CALL [COMPUTE_US [SPINNERS]]: the thread "caller" makes CALL again and again, and checks
 * each result against what the call gives when nothing interrupts it. It computes for that long
 * between calls, while so many other threads spin. When asked, it prints how many calls it made and
 * how many had a wrong result.
 */
#include <fcntl.h>
#include <linux/io_uring.h>
#include <pty.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <termios.h>

#include "target.h"

enum {
    SIZE = 1 << 20,
    FILE_SIZE = 8 << 20,
    MESSAGES = 256,
};

static char buffer[SIZE];
static int own, other; /* the caller's descriptor, and the far end of it or a second file */
static volatile bool done;
static long calls, wrong, compute_us;

static void *drain(void *unused)
{
    static char sink[1 << 16];
    while (read(other, sink, sizeof sink) > 0)
        continue;
    return unused;
}

/* Its pauses make the writer sleep, which a reader that keeps up never does. */
static void *drain_slowly(void *unused)
{
    static char sink[1 << 16];
    while (read(other, sink, sizeof sink) > 0)
        usleep(20000);
    return unused;
}

static void *feed(void *size)
{
    while (write(other, buffer, (size_t)size) > 0)
        continue;
    return NULL;
}

static void open_pair(int type, void *(*far_end)(void *), long argument)
{
    int fds[2];
    require((type ? socketpair(AF_UNIX, type, 0, fds) : pipe(fds)) == 0, "pair");
    own = fds[1];
    other = fds[0];
    start_thread("peer", far_end, argument);
}

static void open_pipe(void)
{
    open_pair(0, drain, 0);
}

static void open_slow_pipe(void)
{
    open_pair(0, drain_slowly, 0);
}

static void open_socket(void)
{
    open_pair(SOCK_STREAM, drain, 0);
}

static void open_fed_stream(void)
{
    open_pair(SOCK_STREAM, feed, 1 << 16);
}

static void open_fed_datagrams(void)
{
    open_pair(SOCK_DGRAM, feed, 100);
}

static void open_terminal(void)
{
    struct termios raw = {0};
    cfmakeraw(&raw);
    require(openpty(&other, &own, NULL, &raw, NULL) == 0, "openpty");
    start_thread("peer", drain, 0);
}

static void open_urandom(void)
{
    own = open("/dev/urandom", O_RDONLY);
}

static void open_zero(void)
{
    own = open("/dev/zero", O_RDONLY);
}

static void open_files(void)
{
    own = memfd_create("to", 0);
    other = memfd_create("from", 0);
    for (int i = 0; i < FILE_SIZE / SIZE; i++)
        require(write(other, buffer, SIZE) == SIZE, "write");
}

static struct {
    int fd;
    unsigned *submit_tail, *submit_array, *done_head;
    struct io_uring_sqe *entry;
    struct io_uring_cqe *results;
} ring;

static void open_ring(void)
{
    struct io_uring_params params = {0};
    ring.fd = (int)syscall(SYS_io_uring_setup, 1, &params);
    require(ring.fd >= 0, "io_uring_setup");
    char *queues =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring.fd, IORING_OFF_SQ_RING);
    ring.entry = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring.fd, IORING_OFF_SQES);
    ring.submit_tail = (unsigned *)(queues + params.sq_off.tail);
    ring.submit_array = (unsigned *)(queues + params.sq_off.array);
    ring.done_head = (unsigned *)(queues + params.cq_off.head);
    ring.results = (struct io_uring_cqe *)(queues + params.cq_off.cqes);
    open_urandom();
}

static bool call_write(void)
{
    return write(own, buffer, SIZE) == SIZE;
}

static bool call_send(void)
{
    return send(own, buffer, SIZE, 0) == SIZE;
}

static bool call_writev(void)
{
    struct iovec halves[] = {{buffer, SIZE / 2}, {buffer, SIZE / 2}};
    return writev(own, halves, 2) == SIZE;
}

static bool call_waitall(void)
{
    return recv(own, buffer, SIZE, MSG_WAITALL) == SIZE;
}

static bool call_recvmmsg(void)
{
    static struct iovec part = {buffer, 100};
    static struct mmsghdr messages[MESSAGES];
    for (int i = 0; i < MESSAGES; i++)
        messages[i].msg_hdr = (struct msghdr){.msg_iov = &part, .msg_iovlen = 1};
    int count = recvmmsg(own, messages, MESSAGES, 0, NULL);
    if (count > 0 &&
        count < MESSAGES) /* Linux 6.1 keeps an error from this cut for the next call */
        getsockopt(own, SOL_SOCKET, SO_ERROR, &(int){0}, &(socklen_t){sizeof(int)});
    return count == MESSAGES;
}

static bool call_tcdrain(void)
{
    return write(own, "x", 1) == 1 && tcdrain(own) == 0;
}

static bool call_read(void)
{
    return read(own, buffer, SIZE) == SIZE;
}

static bool call_pread(void)
{
    return pread(own, buffer, SIZE, 0) == SIZE;
}

static bool call_getrandom(void)
{
    return getrandom(buffer, SIZE, 0) == SIZE;
}

static bool call_copy_file_range(void)
{
    return copy_file_range(other, &(off64_t){0}, own, &(off64_t){0}, FILE_SIZE, 0) == FILE_SIZE;
}

static bool call_sendfile(void)
{
    lseek(own, 0, SEEK_SET);
    return sendfile(own, other, &(off_t){0}, FILE_SIZE) == FILE_SIZE;
}

/* The read is carried out inside io_uring_enter. */
static bool call_io_uring(void)
{
    *ring.entry = (struct io_uring_sqe){
        .opcode = IORING_OP_READ, .fd = own, .addr = (uintptr_t)buffer, .len = SIZE};
    ring.submit_array[0] = 0;
    __atomic_fetch_add(ring.submit_tail, 1, __ATOMIC_RELEASE);
    long submitted = syscall(SYS_io_uring_enter, ring.fd, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0);
    int result = ring.results[*ring.done_head % 2].res;
    __atomic_fetch_add(ring.done_head, 1, __ATOMIC_RELEASE);
    return submitted == 1 && result == SIZE;
}

static const struct {
    const char *name;
    void (*open)(void);
    bool (*call)(void);
} kinds[] = {
    {"pipe", open_pipe, call_write},
    {"slow-pipe", open_slow_pipe, call_write},
    {"socket", open_socket, call_send},
    {"writev", open_pipe, call_writev},
    {"waitall", open_fed_stream, call_waitall},
    {"recvmmsg", open_fed_datagrams, call_recvmmsg},
    {"terminal", open_terminal, call_write},
    {"tcdrain", open_terminal, call_tcdrain},
    {"urandom", open_urandom, call_read},
    {"zero", open_zero, call_pread},
    {"getrandom", open_zero, call_getrandom},
    {"copy_file_range", open_files, call_copy_file_range},
    {"sendfile", open_files, call_sendfile},
    {"io_uring", open_ring, call_io_uring},
};

FRAME static void *make_calls(void *kind)
{
    for (; !done; calls++) {
        spin_until(now_ns() + compute_us * US);
        wrong += !kinds[(long)kind].call();
    }
    return NULL;
}

static void *spin(void *unused)
{
    while (!done)
        continue;
    return unused;
}

int main(int argc, char **argv)
{
    long kind = 0;
    while (!mode_is(argc, argv, kinds[kind].name))
        require(++kind < (long)(sizeof kinds / sizeof *kinds), "no such call");
    compute_us = number_argument(argc, argv, 2, 0);
    kinds[kind].open();
    pthread_t caller = start_thread("caller", make_calls, kind);
    for (long i = number_argument(argc, argv, 3, 0); i > 0; i--)
        start_thread("spinner", spin, 0);
    announce_ready();
    await_line();
    done = true;
    pthread_join(caller, NULL);
    printf("%ld %ld\n", calls, wrong);
    return 0;
}
