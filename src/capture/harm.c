#include "capture/harm.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>

#include "perf/access.h"
#include "process/syscalls.h"

enum {
    MAX_VECTORS = 1024,        /* IOV_MAX */
    MAX_TRANSFER = 0x7ffff000, /* MAX_RW_COUNT */
    NONE = -1,
};

typedef enum {
    SIZE_IN_ARGUMENT,
    SIZE_IN_VECTORS, /* the argument points to iovecs, and the next one counts them */
    SIZE_IN_MESSAGE, /* the argument points to a msghdr */
} SizeForm;

/* When the call does all that was asked unless it is interrupted. */
typedef enum {
    WHOLE_ALWAYS,
    WHOLE_IF_BLOCKING,
    WHOLE_IF_WAITALL,
    WHOLE_FROM_DEVICE,
    WHOLE_UNLESS_AT_END, /* of the file that it copies from */
} Wholeness;

typedef struct {
    const char *name;
    Wholeness wholeness;
    SizeForm form;
    int size, flags, fd; /* the positions of these arguments */
} Transfer;

static const Transfer transfers[] = {
    {"getrandom", WHOLE_ALWAYS, SIZE_IN_ARGUMENT, 1, NONE, NONE},
    {"write", WHOLE_IF_BLOCKING, SIZE_IN_ARGUMENT, 2, NONE, 0},
    {"writev", WHOLE_IF_BLOCKING, SIZE_IN_VECTORS, 1, NONE, 0},
    {"pwritev2", WHOLE_IF_BLOCKING, SIZE_IN_VECTORS, 1, NONE, 0},
    {"sendto", WHOLE_IF_BLOCKING, SIZE_IN_ARGUMENT, 2, 3, 0},
    {"sendmsg", WHOLE_IF_BLOCKING, SIZE_IN_MESSAGE, 1, 2, 0},
    {"sendmmsg", WHOLE_IF_BLOCKING, SIZE_IN_ARGUMENT, 2, 3, 0},
    {"recvmmsg", WHOLE_IF_BLOCKING, SIZE_IN_ARGUMENT, 2, 3, 0},
    {"recvfrom", WHOLE_IF_WAITALL, SIZE_IN_ARGUMENT, 2, 3, 0},
    {"recvmsg", WHOLE_IF_WAITALL, SIZE_IN_MESSAGE, 1, 2, 0},
    {"read", WHOLE_FROM_DEVICE, SIZE_IN_ARGUMENT, 2, NONE, 0},
    {"pread64", WHOLE_FROM_DEVICE, SIZE_IN_ARGUMENT, 2, NONE, 0},
    {"readv", WHOLE_FROM_DEVICE, SIZE_IN_VECTORS, 1, NONE, 0},
    {"preadv", WHOLE_FROM_DEVICE, SIZE_IN_VECTORS, 1, NONE, 0},
    {"sendfile", WHOLE_UNLESS_AT_END, SIZE_IN_ARGUMENT, 3, NONE, 0},
    {"copy_file_range", WHOLE_UNLESS_AT_END, SIZE_IN_ARGUMENT, 4, NONE, 2},
};

static uint64_t read_word(const Task *task, uint64_t address, uint64_t index)
{
    uint64_t word = 0, size = task->process->arch->word_size;
    return task_read_memory(task, address + index * size, &word, size) ? word : 0;
}

static uint64_t sum_vectors(const Task *task, uint64_t vectors, uint64_t count)
{
    uint64_t sum = 0;
    for (uint64_t i = 0; i < MIN(count, (uint64_t)MAX_VECTORS); i++)
        sum += read_word(task, vectors, 2 * i + 1);
    return sum;
}

static uint64_t requested_size(const Task *task, const Syscall *call, const Transfer *transfer)
{
    enum {
        MESSAGE_VECTORS = 2,
        MESSAGE_VECTOR_COUNT = 3
    };
    uint64_t argument = call->args[transfer->size];
    if (transfer->form == SIZE_IN_VECTORS)
        return sum_vectors(task, argument, call->args[transfer->size + 1]);
    if (transfer->form == SIZE_IN_MESSAGE)
        return sum_vectors(task, read_word(task, argument, MESSAGE_VECTORS),
                           read_word(task, argument, MESSAGE_VECTOR_COUNT));
    return argument;
}

/* On AArch64 the result may have overwritten the descriptor, and a doubt counts as harm. */
static bool is_blocking(const Task *task, int fd)
{
    if (fd == (int)UNKNOWN_ARGUMENT)
        return true;
    g_autofree char *info = procfs_read("/proc/%d/fdinfo/%d", task->tid, fd);
    return info && !(g_ascii_strtoull(procfs_field(info, "flags"), NULL, 8) & O_NONBLOCK);
}

static bool is_endless_device(const Task *task, int fd)
{
    static const char *const devices[] = {"/dev/zero", "/dev/random", "/dev/urandom", NULL};
    g_autofree char *link = procfs_read_link("/proc/%d/fd/%d", task->tid, fd);
    return link && g_strv_contains(devices, link);
}

static bool should_have_been_whole(const Task *task, const Tracee *tracee, const Transfer *transfer)
{
    const uint64_t *args = tracee->call.args;
    uint64_t flags = transfer->flags == NONE ? 0 : args[transfer->flags];
    int fd = transfer->fd == NONE ? NONE : (int)args[transfer->fd];
    bool may_wait = !(flags & (MSG_DONTWAIT | MSG_WAITFORONE));
    switch (transfer->wholeness) {
    case WHOLE_IF_BLOCKING:
        return may_wait && is_blocking(task, fd);
    case WHOLE_IF_WAITALL:
        return may_wait && flags & MSG_WAITALL && is_blocking(task, fd);
    case WHOLE_FROM_DEVICE:
        return is_endless_device(task, fd);
    case WHOLE_UNLESS_AT_END: /* the kernel copies whole pages, and few files end at one */
        return tracee->result % 4096 == 0 && is_blocking(task, fd);
    default:
        return true;
    }
}

static bool was_cut_short(const Task *task, const Tracee *tracee)
{
    for (size_t i = 0; tracee->result > 0 && i < G_N_ELEMENTS(transfers); i++)
        if (syscall_is(tracee->arch, &tracee->call, transfers[i].name))
            return (uint64_t)tracee->result <
                       MIN(requested_size(task, &tracee->call, &transfers[i]),
                           (uint64_t)MAX_TRANSFER) &&
                   should_have_been_whole(task, tracee, &transfers[i]);
    return false;
}

/* What becomes of a signal that the thread was about to receive when it stopped. */
typedef enum {
    SIGNAL_NONE,
    SIGNAL_IGNORED, /* only the attach made the kernel deliver it */
    SIGNAL_DUMPS_CORE,
    SIGNAL_OTHER,
} SignalFate;

static SignalFate fate_of(Task *task, int signal)
{
    char status[TASK_STATUS_SIZE];
    if (!signal)
        return SIGNAL_NONE;
    if (!task_read_status(task, status, sizeof status) ||
        procfs_signal_set(status, "SigCgt") & signal_bit(signal))
        return SIGNAL_OTHER;
    if (procfs_signal_set(status, "SigIgn") & signal_bit(signal) || signal == SIGCHLD ||
        signal == SIGURG || signal == SIGWINCH)
        return SIGNAL_IGNORED;
    return signal_dumps_core(signal) ? SIGNAL_DUMPS_CORE : SIGNAL_OTHER;
}

void harm_check(Task *task, CaptureStats *stats)
{
    TaskCapture *capture = task_capture(task);
    const Tracee *tracee = &capture->tracee;
    SignalFate fate = fate_of(task, tracee->signal);
    /* A thread that sent itself the signal, as for SIGPIPE, was interrupted by nothing. */
    task->process->gets_ignored_signals |= fate == SIGNAL_IGNORED && tracee->signal != SIGPIPE;
    task->process->got_fatal_signal |= fate == SIGNAL_DUMPS_CORE;
    bool is_our_doing = (fate == SIGNAL_NONE || fate == SIGNAL_IGNORED) && !tracee->job_stopped;
    if (!is_our_doing || tracee->call.number == NO_SYSCALL)
        return;
    /* The EINTR that rt_sigreturn gives is that of the call which a real signal interrupted. */
    bool has_failed =
        tracee->result == -EINTR && !syscall_is(tracee->arch, &tracee->call, "rt_sigreturn");
    bool is_short = was_cut_short(task, tracee);
    stats->failed_calls += has_failed;
    stats->short_counts += is_short;
    capture->was_harmed |= has_failed || is_short;
}

void harm_note_counts(Profile *profile, const CaptureStats *stats)
{
    if (stats->failed_calls)
        profile_add_note(profile,
                         "A stop may have made %u of the process's system calls fail with EINTR, "
                         "as a signal does. No such thread was stopped again.",
                         stats->failed_calls);
    if (stats->short_counts)
        profile_add_note(profile,
                         "%u of the process's reads or writes returned a short count as they were "
                         "stopped, as they would for a signal. A program that does not ask for the "
                         "rest has moved less than it meant to. No such thread was stopped again.",
                         stats->short_counts);
}

void harm_note_risk(Profile *profile)
{
    g_autofree char *cause = perf_access_cause();
    profile_add_note(profile,
                     "No perf events (%s), so running threads are interrupted, which can cut a "
                     "large read or write short: %s.",
                     cause, perf_access_remedy());
}
