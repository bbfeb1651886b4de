#include "capture/safety.h"

#include <limits.h>
#include <unistd.h>

#include "perf/access.h"
#include "process/syscalls.h"

/* A process that is older than this is taken to be staying as it is. */
#define EXEC_EXPECTED_NS (100 * NS_PER_MS)
#define TRANSFER_MEMORY_NS NS_PER_SECOND
/* The first counts are of the thread's whole life, so they say little about the next second. */
#define FIRST_TRANSFER_MEMORY_NS (200 * NS_PER_MS)

enum {
    DOUBTFUL_MASK_AGREEMENTS = 4,
};

bool may_ever_attach(Task *task)
{
    const Process *process = task->process;
    return !task_capture(task)->was_harmed && !process->crash.dumps_core &&
           !process->got_fatal_signal;
}

/*
 * A set-user-ID program gets no privileges if a tracer without them is attached at the exec. Most
 * processes that call exec do so soon after their start.
 */
static bool may_exec_privileged(const Task *task)
{
    return geteuid() != 0 && task->process->tasks->len == 1 &&
           procfs_age_ns(&task->stat) < EXEC_EXPECTED_NS;
}

static bool is_about_to_exec(const Task *task)
{
    return task->stat.flags & TASK_FLAG_FORKED_WITHOUT_EXEC && may_exec_privileged(task);
}

bool may_attach(Task *task)
{
    const Process *process = task->process;
    return may_ever_attach(task) && !process->has_other_tracer && !process->gets_ignored_signals &&
           !is_about_to_exec(task) && !process_has_leak_checker(process);
}

/*
 * The kernel drops an ignored signal at once, unless the thread that it is sent to is traced. Then
 * it interrupts that thread, or another if that one is stopped. SIGCHLD is sent to the thread that
 * forked the child.
 */
static bool expects_ignored_sigchld(const Task *task, const char *status)
{
    uint64_t handled = procfs_signal_set(status, "SigCgt") | procfs_signal_set(status, "SigBlk");
    if (handled & signal_bit(SIGCHLD) ||
        (task->status == TASK_ASLEEP && task->process->tasks->len == 1))
        return false;
    char children[16];
    ThreadFile file = {"children", -1};
    return thread_file_read(&file, task->process->task_dir, task->tid, false, children,
                            sizeof children) &&
           children[0];
}

/* Also reads the thread's status, into TASK_STATUS_SIZE bytes. */
static bool may_attach_given_status(Task *task, char *status)
{
    /* A long list of groups can push the signal sets beyond what is read. */
    if (!may_attach(task) || !task_read_status(task, status, TASK_STATUS_SIZE) ||
        !procfs_field(status, "CapInh")[0])
        return false;
    bool is_traced_by_other =
        procfs_number(status, "TracerPid") && task_tracee_state(task) != TRACEE_ATTACHED;
    return !is_traced_by_other && !expects_ignored_sigchld(task, status);
}

bool may_attach_unnoticed(Task *task)
{
    char status[TASK_STATUS_SIZE];
    return may_attach_given_status(task, status);
}

/*
 * Only signals that are ignored by default will do: if stackshot is killed while one is on its way,
 * nothing comes of it. A blocked one would stay pending, for sigwait or a signalfd to find.
 */
static int choose_stop_signal(Task *task)
{
    static const int candidates[] = {SIGURG, SIGWINCH};
    TaskCapture *capture = task_capture(task);
    char status[TASK_STATUS_SIZE];
    if (capture->swaps_signal_mask || !perf_signals_are_prompt() || may_exec_privileged(task) ||
        !may_attach_given_status(task, status))
        return 0;
    capture->blocked_signals |= procfs_signal_set(status, "SigBlk");
    capture->sleeps_at_mask = procfs_number(status, "voluntary_ctxt_switches");
    capture->has_read_mask = true;
    uint64_t in_use = capture->blocked_signals | procfs_signal_set(status, "SigCgt");
    for (size_t i = 0; i < G_N_ELEMENTS(candidates); i++)
        if (!(in_use & signal_bit(candidates[i])))
            return candidates[i];
    return 0;
}

int stop_signal_of(Task *task)
{
    TaskCapture *capture = task_capture(task);
    if (capture->stop_signal < 0)
        capture->stop_signal = choose_stop_signal(task);
    return capture->stop_signal;
}

void note_signal_mask_swap(Task *task)
{
    if (syscall_swaps_signal_mask(task->process->arch, &task->call))
        task_capture(task)->swaps_signal_mask = true;
}

void recheck_stop_signal(Task *task)
{
    task_capture(task)->stop_signal = choose_stop_signal(task);
}

static bool main_thread_blocks(const Task *task, int signal)
{
    Task *main = task->process->tasks->pdata[0];
    char status[TASK_STATUS_SIZE];
    return signal && main != task && task_read_status(main, status, sizeof status) &&
           procfs_signal_set(status, "SigBlk") & signal_bit(signal);
}

/*
 * From just before a thread sleeps in sigtimedwait until it runs again, /proc shows those signals
 * as free. Two reads with no sleep between can still fall at the end of one call and the start of
 * the next. A program that waits for a signal blocks it in all its threads, so there more must
 * agree.
 */
bool confirm_signal_mask(Task *task)
{
    TaskCapture *capture = task_capture(task);
    if (capture->has_known_mask)
        return true;
    bool has_earlier = capture->has_read_mask;
    uint64_t sleeps = capture->sleeps_at_mask;
    recheck_stop_signal(task);
    if (has_earlier && capture->sleeps_at_mask == sleeps)
        capture->has_known_mask = ++capture->mask_agreements >= DOUBTFUL_MASK_AGREEMENTS ||
                                  !main_thread_blocks(task, capture->stop_signal);
    return capture->has_known_mask;
}

static bool read_io_counts(const Task *task, IoCounts *counts)
{
    char text[512];
    ThreadFile file = {"io", -1};
    if (!thread_file_read(&file, task->process->task_dir, task->tid, false, text, sizeof text))
        return false;
    *counts = (IoCounts){procfs_number(text, "rchar"), procfs_number(text, "syscr"),
                         procfs_number(text, "wchar"), procfs_number(text, "syscw"),
                         procfs_number(text, "write_bytes")};
    return true;
}

/*
 * A write of up to PIPE_BUF bytes is never cut, and nor is one to a regular file. Large reads are
 * cut if they are of a device or part of a copy, and a thread that makes those is seldom in user
 * code.
 */
bool makes_long_transfers(Task *task)
{
    TaskCapture *capture = task_capture(task);
    IoCounts now, before = capture->io;
    if (!read_io_counts(task, &now))
        return false;
    capture->io = now;
    int64_t written =
        now.bytes_written - before.bytes_written - (now.bytes_stored - before.bytes_stored);
    bool writes_much = written > PIPE_BUF * (now.writes - before.writes);
    bool reads_much = now.bytes_read - before.bytes_read > PIPE_BUF * (now.reads - before.reads) &&
                      task->stat.own.system_ticks >= task->stat.own.user_ticks;
    bool is_first = before.reads == 0 && before.writes == 0;
    /* The counts stand still during a call, so the next look may find no change. */
    if (writes_much || reads_much)
        capture->transferring_until =
            clock_now() + (is_first ? FIRST_TRANSFER_MEMORY_NS : TRANSFER_MEMORY_NS);
    return clock_now() < capture->transferring_until;
}

bool is_dying(Task *task)
{
    return task_reread_stat(task) &&
           task->stat.flags & (TASK_FLAG_KILLED_BY_SIGNAL | TASK_FLAG_DUMPING_CORE);
}

bool can_wake_unnoticed(const Task *task)
{
    /* State t is a debugger's stop. That debugger may let go and come back at any moment. */
    return (task->state == THREAD_STOPPED && task->stat.state != 't') ||
           (task->state == THREAD_SLEEPING &&
            syscall_resumes_exactly(task->process->arch, &task->call));
}
