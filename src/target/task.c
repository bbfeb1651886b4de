#include "target/task.h"

#include <string.h>

#include "target/clock.h"
#include "target/lock_words.h"
#include "target/memory.h"
#include "target/process.h"
#include "target/syscalls.h"

/* A sleeper runs once to stop and once to sleep again, and may be preempted on the way. */
enum {
    RUNS_FOR_A_WAKING = 3,
    RETURN_POLL_US = 50,
};

#define LONGEST_RETURN_NS (10 * NS_PER_MS)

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
        .status = TASK_MOVING,
        .call.number = NO_SYSCALL,
        .schedstat_file = {"schedstat", -1},
        .status_file = {"status", -1},
        .syscall_file = {"syscall", -1},
        .stat_file = {"stat", -1},
        .tracee.tid = tid,
    };
    return task;
}

void task_free(Task *task)
{
    thread_file_close(&task->schedstat_file);
    thread_file_close(&task->status_file);
    thread_file_close(&task->syscall_file);
    thread_file_close(&task->stat_file);
    stack_copy_clear(&task->stack);
    g_free(task->user_data);
    g_free(task);
}

bool task_is_alive(const Task *task)
{
    return task->status != TASK_DEAD && task->status != TASK_GONE;
}

/* A thread that stays asleep needs only its run count again, so only that file is kept open. */
static bool read_file(Task *task, ThreadFile *file, char *text, size_t size)
{
    bool keep_open = file == &task->schedstat_file || task->looks > 1;
    return thread_file_read(file, task->process->task_dir, task->tid, keep_open, text, size);
}

/* "number arg1 ... arg6 sp pc", or "-1 sp pc" outside a call, or "running". */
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

static bool read_switch_counts(Task *task, RunStamp *stamp)
{
    char text[8192];
    if (!read_file(task, &task->status_file, text, sizeof text))
        return false;
    *stamp = (RunStamp){.runs = (uint64_t)(procfs_number(text, "voluntary_ctxt_switches") +
                                           procfs_number(text, "nonvoluntary_ctxt_switches"))};
    return true;
}

static bool read_stamp(Task *task, RunStamp *stamp)
{
    if (task->process->lacks_schedstat)
        return read_switch_counts(task, stamp);
    char text[96], *cursor; /* "cpu_ns queued_ns runs" */
    if (!read_file(task, &task->schedstat_file, text, sizeof text))
        return false;
    stamp->cpu_ns = g_ascii_strtoull(text, &cursor, 10);
    g_ascii_strtoull(cursor, &cursor, 10);
    stamp->runs = g_ascii_strtoull(cursor, NULL, 10);
    return true;
}

/* Switch counts rise only when a thread leaves the processor, so it must not be on one now. */
static bool is_running_uncounted(Task *task)
{
    Syscall call;
    Registers registers;
    return task->process->lacks_schedstat &&
           read_position(task, &call, &registers) == POSITION_RUNNING;
}

bool task_is_still(Task *task)
{
    RunStamp now;
    return (task->status == TASK_AT_REST || task->status == TASK_DEAD) &&
           !is_running_uncounted(task) && read_stamp(task, &now) && now.runs == task->stamp.runs &&
           now.cpu_ns == task->stamp.cpu_ns;
}

static void copy_stack(Task *task)
{
    const Process *process = task->process;
    stack_copy_take(&task->stack, process, task->tid, task->registers.value[process->arch->sp]);
}

bool task_read_memory(const Task *task, uint64_t address, void *buffer, size_t size)
{
    return stack_copy_read(&task->stack, address, buffer, size) ||
           process_read_memory(task->process, task->tid, address, buffer, size) == size;
}

bool task_read_time(const Task *task, uint64_t address, int64_t *seconds, int64_t *fraction)
{
    const Arch *arch = task->process->arch;
    size_t size = arch->time_size ? arch->time_size(task->call.number) : sizeof *seconds;
    *seconds = *fraction = 0;
    return task_read_memory(task, address, seconds, size) &&
           task_read_memory(task, address + size, fraction, sizeof(uint32_t)) && *seconds >= 0;
}

/* Older processors make all the calls on sockets through one, with the arguments in memory. */
static void unpack_socket_call(Task *task)
{
    const Arch *arch = task->process->arch;
    uint32_t args[SYSCALL_ARGUMENT_COUNT];
    long number = syscall_is(arch, &task->call, "socketcall")
                      ? arch->socket_syscall(task->call.args[0])
                      : NO_SYSCALL;
    if (number == NO_SYSCALL || !task_read_memory(task, task->call.args[1], args, sizeof args))
        return;
    task->call.number = number;
    for (unsigned i = 0; i < SYSCALL_ARGUMENT_COUNT; i++)
        task->call.args[i] = args[i];
}

/* After any stop, poll and the sleeps go on under the name restart_syscall. */
static long original_call_number(const Task *task, const Syscall *call, const Registers *registers)
{
    const Arch *arch = task->process->arch;
    if (g_strcmp0(arch->syscall_name(call->number), "restart_syscall") != 0)
        return call->number;
    if (task->call.number != NO_SYSCALL && registers_same_place(arch, registers, &task->registers))
        return task->call.number;
    uint8_t bytes[16];
    Code code = {bytes, sizeof bytes, registers->pc - sizeof bytes};
    if (!task_read_memory(task, code.address, bytes, code.size))
        return call->number;
    long number = arch->syscall_ending(code);
    return number == NO_SYSCALL ? call->number : number;
}

static void record(Task *task, const Syscall *call, const Registers *registers)
{
    long number = original_call_number(task, call, registers);
    task->call = *call;
    task->call.number = number;
    task->call_was_resumed = number != call->number;
    task->polled_in_vain = false;
    task->lock = (LockWords){.address = lock_words_address(task->process->arch, &task->call)};
    task->registers = *registers;
    task->unreadable = STACK_COMPLETE;
    task->fresh = true;
    copy_stack(task);
    unpack_socket_call(task);
}

void task_warm_up(Task *task)
{
    if (task->registers.known)
        copy_stack(task);
}

void task_record_failure(Task *task, StackEnd why)
{
    task_consume(task);
    task->call.number = NO_SYSCALL;
    task->registers.known = 0;
    task->lock = (LockWords){0};
    task->polled_in_vain = false;
    task->unreadable = why;
    task->fresh = true;
}

static bool read_stack_print(const Task *task, const Registers *registers, uint8_t *print)
{
    uint64_t sp = registers->value[task->process->arch->sp];
    return memory_read(task->tid, sp, print, STACK_PRINT_SIZE) == STACK_PRINT_SIZE;
}

void task_record_waking(Task *task)
{
    Waking *waking = &task->waking;
    waking->registers = task->tracee.registers;
    waking->call = task->call;
    RunStamp stamp;
    bool known =
        read_stamp(task, &stamp) && read_stack_print(task, &waking->registers, waking->stack_print);
    waking->runs = known ? stamp.runs : 0;
}

/* It has run once since we woke it, which it takes to fall asleep again, and left no trace. */
static bool is_back_in_same_sleep(const Task *task)
{
    const Waking *waking = &task->waking;
    uint8_t print[STACK_PRINT_SIZE];
    return waking->runs && task->stamp.runs <= waking->runs + 1 &&
           read_stack_print(task, &waking->registers, print) &&
           memcmp(print, waking->stack_print, sizeof print) == 0;
}

static bool has_zero_timeout(const Task *task)
{
    Timeout timeout;
    if (!syscall_timeout(task->process->arch, &task->call, &timeout))
        return false;
    int64_t seconds, fraction;
    return timeout.in_milliseconds
               ? (int32_t)timeout.value == 0
               : timeout.value && task_read_time(task, timeout.value, &seconds, &fraction) &&
                     !seconds && !fraction;
}

/* A stop makes even a poll that would not have waited look as if it had been woken. */
static void record_polling(Task *task)
{
    const Tracee *tracee = &task->tracee;
    bool found_nothing = tracee->was_blocked || tracee->result == 0;
    task->polled_in_vain = !task->caught_asleep && !tracee->job_stopped &&
                           (syscall_was_in_vain(tracee->arch, &task->call, tracee->result) ||
                            (found_nothing && has_zero_timeout(task)));
    if (task->polled_in_vain)
        task->state = THREAD_RUNNING;
}

void task_record_stop(Task *task)
{
    const Tracee *tracee = &task->tracee;
    /* Some sleeps leave no sign at a stop: a freezer's, or a write that the stop cut short. */
    bool was_woken = task->caught_asleep &&
                     registers_same_place(tracee->arch, &tracee->registers, &task->registers);
    task->state = tracee->job_stopped                ? THREAD_STOPPED
                  : tracee->was_blocked || was_woken ? THREAD_SLEEPING
                                                     : THREAD_RUNNING;
    task->may_have_forked = true;
    LockWords lock = task->lock;
    record(task, &tracee->call, &tracee->registers);
    /* A sleeper that was slow to stop had its lock read at the instant all the same. */
    if (task->caught_asleep && task->lock.address == lock.address)
        task->lock = lock;
    record_polling(task);
    task->call_was_resumed = true;
    if (tracee->was_blocked && !syscall_resumes_exactly(tracee->arch, &task->call))
        task_record_waking(task);
}

void task_record_dump(Task *task, ThreadState state, const Syscall *call,
                      const Registers *registers)
{
    task->status = TASK_AT_REST;
    task->state = state;
    record(task, call, registers);
    task->call_was_resumed = true;
    LockWords *lock = &task->lock;
    lock->known =
        lock->address && task_read_memory(task, lock->address, lock->words, sizeof lock->words);
}

/* Returns false unless the thread is alive and asleep. */
static bool read_state(Task *task)
{
    char text[1024];
    ProcStat stat;
    if (!read_file(task, &task->stat_file, text, sizeof text) || !procfs_parse_stat(text, &stat)) {
        task->status = TASK_GONE;
        return false;
    }
    g_strlcpy(task->name, stat.name, sizeof task->name);
    /* In state t another tracer has it. If that is a stackshot, it will soon run again. */
    if (stat.state == 't' && task->process->has_other_tracer)
        stat.state = 'T';
    task->state = strchr("Rt", stat.state) ? THREAD_RUNNING
                  : stat.state == 'D'      ? THREAD_DISK
                  : stat.state == 'T'      ? THREAD_STOPPED
                                           : THREAD_SLEEPING;
    if (stat.flags & TASK_FLAG_EXITING)
        task->status = TASK_DEAD;
    else if (stat.flags & (TASK_FLAG_IO_WORKER | TASK_FLAG_USER_WORKER))
        task->status = TASK_KERNEL_ONLY;
    if (task->status == TASK_KERNEL_ONLY)
        task_record_failure(task, STACK_KERNEL_ONLY);
    return task->status == TASK_MOVING && task->state != THREAD_RUNNING;
}

static void record_sleeper(Task *task, Position position, const Syscall *call,
                           const Registers *registers)
{
    const Waking *waking = &task->waking;
    task->woken_in_this_sleep =
        (position == POSITION_HIDDEN ||
         registers_same_place(task->process->arch, registers, &waking->registers)) &&
        is_back_in_same_sleep(task);
    if (task->woken_in_this_sleep)
        record(task, &waking->call, &waking->registers);
    else if (position == POSITION_KNOWN)
        record(task, call, registers);
    else if (task->state == THREAD_DISK)
        task_record_failure(task, STACK_NOT_STOPPED);
    else
        return;
    task->call_was_resumed |= task->woken_in_this_sleep;
    task->status = TASK_AT_REST;
}

/* The stamp comes first: if it is the same later, all that was read after it is of one sleep. */
static void look(Task *task, bool refresh_name)
{
    task->looks++;
    task->blocked_in_pause = false;
    task->may_have_forked = true;
    task->still_since = clock_now();
    bool was_woken =
        task->status == TASK_CAUGHT ? task->caught_asleep : task->waking.runs > task->stamp.runs;
    uint64_t explained_runs = task->stamp.runs + (was_woken ? RUNS_FOR_A_WAKING : 0);
    task->status = read_stamp(task, &task->stamp) ? TASK_MOVING : TASK_GONE;
    task->has_run |= !was_woken || task->stamp.runs > explained_runs;
    if (task->status == TASK_GONE)
        return;

    Syscall call = {0};
    Registers registers = {0};
    Position position = read_position(task, &call, &registers);
    if (position == POSITION_RUNNING && !refresh_name)
        return;
    if (!read_state(task) || position == POSITION_RUNNING)
        return;
    task->process->hides_sleepers |= position == POSITION_HIDDEN;
    record_sleeper(task, position, &call, &registers);
}

void task_look(Task *task)
{
    look(task, true);
}

void task_glance(Task *task)
{
    look(task, task->looks == 0);
}

void task_consume(Task *task)
{
    stack_copy_clear(&task->stack);
    task->fresh = false;
}

/* After it was woken for its registers, it needs one run to fall asleep again. */
static bool has_only_gone_back_to_sleep(Task *task)
{
    const Waking *waking = &task->waking;
    int64_t deadline = clock_now() + LONGEST_RETURN_NS;
    Syscall call;
    Registers registers;
    Position position;
    while ((position = read_position(task, &call, &registers)) == POSITION_RUNNING &&
           clock_now() < deadline)
        g_usleep(RETURN_POLL_US);
    RunStamp now;
    return position == POSITION_KNOWN && call.args[0] == task->call.args[0] &&
           registers_same_place(task->process->arch, &registers, &waking->registers) &&
           read_stamp(task, &now) && now.runs <= waking->runs + 1;
}

bool task_is_in_same_sleep(Task *task)
{
    if (task->process->core || task->status == TASK_CAUGHT)
        return task->process->core || task->caught_asleep;
    return task->waking.runs > task->stamp.runs ? has_only_gone_back_to_sleep(task)
                                                : task_is_still(task);
}

char *task_kernel_function(Task *task)
{
    char text[128];
    ThreadFile file = {"wchan", -1};
    bool known =
        !task->process->core &&
        thread_file_read(&file, task->process->task_dir, task->tid, false, text, sizeof text) &&
        text[0] && text[0] != '0' && task_is_still(task);
    return known ? g_strndup(text, strcspn(text, ".")) : NULL;
}

Tracee *task_as_tracee(Task *task)
{
    task->tracee.arch = task->process->arch;
    task->tracee.sleep.call =
        task->status == TASK_AT_REST ? task->call : (Syscall){.number = NO_SYSCALL};
    task->tracee.sleep.sp = task->registers.value[task->process->arch->sp];
    task->tracee.sleep.pc = task->registers.pc;
    return &task->tracee;
}
