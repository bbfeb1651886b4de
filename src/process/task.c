#include "process/task.h"

#include <string.h>

#include "base/clock.h"
#include "process/forced_wakeup.h"
#include "process/lock_words.h"
#include "process/memory.h"
#include "process/process.h"
#include "process/syscalls.h"
#include "process/task_call.h"
#include "process/task_kernel.h"

/* A sleeping thread that we stop runs once to stop, once to sleep again, and may be preempted. */
enum {
    MAX_RUNS_PER_WAKEUP = 3,
    RESLEEP_POLL_US = 50,
    MAX_REFRESH_ATTEMPTS = 3,
    QUEUED_MEMORY = 256, /* refreshes */
};

#define MAX_RESLEEP_WAIT_NS (10 * NS_PER_MS)

typedef enum {
    POSITION_RUNNING,
    POSITION_KNOWN,
    POSITION_HIDDEN,
} Position;

Task *task_new(Process *process, pid_t tid)
{
    Task *task = g_new(Task, 1);
    *task = (Task){
        .process = process,
        .tid = tid,
        .status = TASK_UNREAD,
        .call.number = NO_SYSCALL,
        .schedstat_file = {"schedstat", -1},
        .status_file = {"status", -1},
        .syscall_file = {"syscall", -1},
        .stat_file = {"stat", -1},
    };
    return task;
}

void task_free(Task *task)
{
    managed_frames_clear(&task->managed);
    thread_file_close(&task->schedstat_file);
    thread_file_close(&task->status_file);
    thread_file_close(&task->syscall_file);
    thread_file_close(&task->stat_file);
    task_consume(task);
    if (task->capture_state)
        task->free_capture_state(task->capture_state);
    if (task->user_data)
        task->free_user_data(task->user_data);
    g_free(task);
}

bool task_is_alive(const Task *task)
{
    return task->status != TASK_DEAD && task->status != TASK_GONE;
}

/*
 * A thread that stays asleep needs only schedstat reread, so its other files are closed until it is
 * refreshed a second time.
 */
static bool read_file(Task *task, ThreadFile *file, char *text, size_t size)
{
    bool keep_open = file == &task->schedstat_file || task->refresh_count > 1;
    return thread_file_read(file, task->process->task_dir, task->tid, keep_open, text, size);
}

/*
 * Parses the syscall file: "number arg1 ... arg6 sp pc", "-1 sp pc" outside a call, or "running".
 */
static Position read_position(Task *task, Syscall *call, Registers *registers)
{
    char text[256], *cursor;
    if (!read_file(task, &task->syscall_file, text, sizeof text) || !text[0])
        return POSITION_HIDDEN;
    if (text[0] == 'r')
        return POSITION_RUNNING;

    const Arch *arch = task->process->arch;
    *registers = (Registers){0};
    *call = (Syscall){.number = g_ascii_strtoll(text, &cursor, 10)};
    for (unsigned i = 0; call->number >= 0 && i < SYSCALL_ARGUMENT_COUNT; i++) {
        call->args[i] = g_ascii_strtoull(cursor, &cursor, 16);
        registers_set(registers, arch->syscall_argument_registers[i], call->args[i]);
    }
    call->number = MAX(call->number, NO_SYSCALL);
    registers_set(registers, arch->sp, g_ascii_strtoull(cursor, &cursor, 16));
    registers->pc = g_ascii_strtoull(cursor, NULL, 16);
    return POSITION_KNOWN;
}

bool task_read_status(Task *task, char *text, size_t size)
{
    return read_file(task, &task->status_file, text, size);
}

static bool read_switch_counts(Task *task, RunCounts *counts)
{
    char text[TASK_STATUS_SIZE];
    if (!task_read_status(task, text, sizeof text))
        return false;
    *counts = (RunCounts){.runs = (uint64_t)(procfs_number(text, "voluntary_ctxt_switches") +
                                             procfs_number(text, "nonvoluntary_ctxt_switches"))};
    return true;
}

static bool read_run_counts(Task *task, RunCounts *counts)
{
    if (task->process->run_counts != RUN_COUNTS_SCHEDSTAT)
        return read_switch_counts(task, counts);
    char text[96], *cursor; /* "cpu_ns queued_ns runs" */
    if (!read_file(task, &task->schedstat_file, text, sizeof text))
        return false;
    counts->cpu_ns = g_ascii_strtoull(text, &cursor, 10);
    counts->queued_ns = g_ascii_strtoull(cursor, &cursor, 10);
    counts->runs = g_ascii_strtoull(cursor, NULL, 10);
    return true;
}

int64_t task_queued_since_refresh(Task *task)
{
    RunCounts now;
    return read_run_counts(task, &now) ? (int64_t)(now.queued_ns - task->counts.queued_ns) : 0;
}

static bool read_stat(Task *task, ProcStat *stat)
{
    char text[1024];
    return read_file(task, &task->stat_file, text, sizeof text) && procfs_parse_stat(text, stat);
}

/*
 * The syscall file would not do: it shows the old call until the wake-up has reached the thread's
 * CPU, which takes long if that is a virtual one that its host is not running.
 */
static bool is_woken(Task *task)
{
    ProcStat stat;
    return read_stat(task, &stat) && stat.state == 'R';
}

/* Unlike stat, the syscall file waits for a thread that is about to sleep to leave its CPU. */
static bool is_runnable(Task *task)
{
    Syscall call;
    Registers registers;
    return read_position(task, &call, &registers) == POSITION_RUNNING;
}

static bool is_at_same_position(Task *task)
{
    Syscall call;
    Registers registers;
    return read_position(task, &call, &registers) == POSITION_KNOWN &&
           registers_same_place(task->process->arch, &registers, &task->registers) &&
           memcmp(call.args, task->call.args, sizeof call.args) == 0;
}

static bool has_same_counts(Task *task)
{
    RunCounts now;
    return read_run_counts(task, &now) && now.runs == task->counts.runs &&
           now.cpu_ns == task->counts.cpu_ns;
}

void task_use_switch_word(Task *task, const volatile uint32_t *word)
{
    uint32_t seen = *word;
    task->switch_word_seen = task_is_unchanged(task) ? seen : ~seen;
    task->switch_word = word;
}

static bool has_not_run(Task *task)
{
    if (task->switch_word && task->status == TASK_ASLEEP)
        return *task->switch_word == task->switch_word_seen;
    switch (task->process->run_counts) {
    case RUN_COUNTS_SCHEDSTAT:
        return has_same_counts(task);
    case RUN_COUNTS_SWITCHES: /* these rise only when a thread leaves the CPU */
        return !is_runnable(task) && has_same_counts(task);
    default:
        return is_at_same_position(task);
    }
}

bool task_is_unchanged_at(Task *task, int64_t now)
{
    bool is_unchanged =
        (task->status == TASK_ASLEEP || task->status == TASK_DEAD) && has_not_run(task);
    if (is_unchanged)
        task->valid.until = now;
    return is_unchanged;
}

bool task_is_unchanged(Task *task)
{
    return task_is_unchanged_at(task, clock_now());
}

bool task_is_still_asleep(Task *task)
{
    return task_is_unchanged(task) && !is_woken(task);
}

bool task_was_not_woken(Task *task)
{
    return !is_woken(task) && task_is_unchanged(task);
}

bool task_read_memory(const Task *task, uint64_t address, void *buffer, size_t size)
{
    return stack_copy_read(&task->stack, address, buffer, size) ||
           process_read_memory(task->process, task->tid, address, buffer, size) == size;
}

void task_record_copy(Task *task, const Syscall *call, const Registers *registers, StackCopy stack)
{
    long number = task_original_call_number(task, call, registers);
    task->call = *call;
    task->call.number = number;
    task->call_was_resumed = number != call->number;
    task->is_empty_poll = false;
    task->lock = (LockWords){.address = lock_words_address(task->process->arch, &task->call)};
    task->waits_for_lock = task->lock.address;
    task->registers = *registers;
    task->unreadable = STACK_COMPLETE;
    task->fresh = true;
    task->valid = time_range_at(clock_now());
    stack_copy_clear(&task->stack);
    task->stack = stack;
    task->managed.state = MANAGED_UNREAD;
    task_forget_kernel_stack(task);
    task_unpack_socket_call(task);
}

void task_record(Task *task, const Syscall *call, const Registers *registers)
{
    StackCopy stack = {0};
    stack_copy_clear(&task->stack);
    stack_copy_take(&stack, task->process, task->tid, registers->value[task->process->arch->sp]);
    task_record_copy(task, call, registers, stack);
    managed_frames_read(task, READ_STILL);
}

void task_warm_up(Task *task)
{
    if (task->registers.known)
        stack_copy_take(&task->stack, task->process, task->tid,
                        task->registers.value[task->process->arch->sp]);
    managed_frames_read(task, READ_TO_WARM_UP);
}

void task_record_failure(Task *task, StackEnd why)
{
    task_consume(task);
    task->call.number = NO_SYSCALL;
    task->registers.known = 0;
    task->managed.state = MANAGED_UNREAD;
    task->lock = (LockWords){0};
    task->is_empty_poll = false;
    task->unreadable = why;
    task->valid = time_range_at(clock_now());
    task->fresh = true;
}

void task_record_wakeup(Task *task)
{
    RunCounts counts;
    forced_wakeup_record(task, read_run_counts(task, &counts) ? &counts : NULL);
}

void task_record_dump(Task *task, ThreadState state, const Syscall *call,
                      const Registers *registers)
{
    task->status = TASK_ASLEEP;
    task->state = state;
    task_record(task, call, registers);
    task->call_was_resumed = true;
    LockWords *lock = &task->lock;
    lock->known =
        lock->address && task_read_memory(task, lock->address, lock->words, sizeof lock->words);
}

bool task_reread_stat(Task *task)
{
    if (!read_stat(task, &task->stat))
        return false;
    if (task->stat.flags & TASK_FLAG_DUMPING_CORE)
        task->process->crash = (Crash){
            .tid = task->tid, .signal = crash_signal_of(task->process->pid), .dumps_core = true};
    return true;
}

/* Returns false unless the thread is alive and asleep. */
static bool read_state(Task *task)
{
    if (!task_reread_stat(task)) {
        task->status = TASK_GONE;
        return false;
    }
    const ProcStat *stat = &task->stat;
    g_strlcpy(task->name, stat->name, sizeof task->name);
    task->state = stat->state == 'R'          ? THREAD_RUNNING
                  : stat->state == 'D'        ? THREAD_DISK
                  : strchr("Tt", stat->state) ? THREAD_STOPPED
                                              : THREAD_SLEEPING;
    if (stat->flags & TASK_FLAG_EXITING)
        task->status = TASK_DEAD;
    else if (procfs_is_kernel_worker(stat->flags, NULL))
        task->status = TASK_KERNEL_ONLY;
    if (task->status == TASK_KERNEL_ONLY)
        task_record_failure(task, STACK_KERNEL_ONLY);
    return task->status == TASK_UNREAD && task->state != THREAD_RUNNING;
}

static void record_sleeping(Task *task, Position position, const Syscall *call,
                            const Registers *registers)
{
    const ForcedWakeup *wakeup = &task->wakeup;
    task->woken_in_this_sleep =
        (position == POSITION_HIDDEN ||
         registers_same_place(task->process->arch, registers, &wakeup->registers)) &&
        forced_wakeup_is_same_sleep(task);
    if (task->woken_in_this_sleep)
        task_record(task, &wakeup->call, &wakeup->registers);
    else if (position == POSITION_KNOWN)
        task_record(task, call, registers);
    else if (task->state == THREAD_DISK)
        task_record_failure(task, STACK_NOT_STOPPED);
    else
        return;
    task->call_was_resumed |= task->woken_in_this_sleep;
    task->status = TASK_ASLEEP;
}

static bool update_counts(Task *task)
{
    uint64_t before = task->counts.queued_ns;
    task->process->refresh_count++;
    task->switch_word_seen = task->switch_word ? *task->switch_word : 0;
    if (!read_run_counts(task, &task->counts))
        return false;
    int64_t queued_ns = MAX((int64_t)(task->counts.queued_ns - before), 0);
    task->process->queued_ns += queued_ns;
    if (task->refresh_count > 1)
        task->recent_queued_ns += queued_ns - task->recent_queued_ns / QUEUED_MEMORY;
    return true;
}

/*
 * The run counts are read first and last: if they are unchanged, all the rest is from one sleep.
 * Returns false if they are not.
 */
static bool try_refresh(Task *task, bool refresh_name)
{
    task->refresh_count++;
    task->blocked_in_pause = task->is_queued = false;
    task->may_have_forked = true;
    task->refreshed_at = clock_now();
    bool was_woken = task->status == TASK_IN_PAUSE ? task->asleep_at_attach
                                                   : task->wakeup.runs > task->counts.runs;
    uint64_t explained_runs = task->counts.runs + (was_woken ? MAX_RUNS_PER_WAKEUP : 0);
    task->status = update_counts(task) ? TASK_UNREAD : TASK_GONE;
    task->has_run |= !was_woken || task->counts.runs > explained_runs;
    if (task->status == TASK_GONE)
        return true;

    Syscall call = {0};
    Registers registers = {0};
    Position position = read_position(task, &call, &registers);
    bool is_asleep = (position != POSITION_RUNNING || refresh_name) && read_state(task) &&
                     position != POSITION_RUNNING;
    if (!is_asleep) {
        task->state = task->status == TASK_UNREAD ? THREAD_RUNNING : task->state;
        return true;
    }
    task->process->hides_sleeping_threads |= position == POSITION_HIDDEN;
    record_sleeping(task, position, &call, &registers);
    /* Most waits for a disk would be over by the time that the stack is unwound. */
    if (task->status == TASK_ASLEEP && task->state == THREAD_DISK)
        task_copy_kernel_stack(task);
    return position == POSITION_HIDDEN || task_is_unchanged(task);
}

static void refresh(Task *task, bool refresh_name)
{
    for (int attempt = 0; attempt < MAX_REFRESH_ATTEMPTS; attempt++)
        if (try_refresh(task, refresh_name))
            return;
    task->status = TASK_UNREAD;
    task->state = THREAD_RUNNING;
}

void task_refresh(Task *task)
{
    refresh(task, true);
}

void task_quick_refresh(Task *task)
{
    refresh(task, task->refresh_count == 0);
}

void task_consume(Task *task)
{
    stack_copy_clear(&task->stack);
    task_forget_kernel_stack(task);
    task->fresh = false;
    task->last_switch = LAST_SWITCH_UNKNOWN;
}

/*
 * Whether a thread that was woken for its registers has done nothing but go back to the same sleep,
 * which takes one run. Waits up to MAX_RESLEEP_WAIT_NS for it to get there.
 */
static bool has_only_gone_back_to_sleep(Task *task)
{
    const ForcedWakeup *wakeup = &task->wakeup;
    int64_t deadline = clock_now() + MAX_RESLEEP_WAIT_NS;
    Syscall call;
    Registers registers;
    Position position;
    while ((position = read_position(task, &call, &registers)) == POSITION_RUNNING &&
           clock_now() < deadline)
        g_usleep(RESLEEP_POLL_US);
    RunCounts now;
    return position == POSITION_KNOWN && call.args[0] == task->call.args[0] &&
           registers_same_place(task->process->arch, &registers, &wakeup->registers) &&
           read_run_counts(task, &now) && now.runs <= wakeup->runs + 1;
}

bool task_is_in_same_sleep(Task *task)
{
    if (task->process->dump || task->status == TASK_IN_PAUSE)
        return task->process->dump || task->asleep_at_attach;
    return task->wakeup.runs > task->counts.runs ? has_only_gone_back_to_sleep(task)
                                                 : task_is_unchanged(task);
}
