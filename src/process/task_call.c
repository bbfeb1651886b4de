#include "process/task_call.h"

#include <linux/futex.h>

#include "base/units.h"
#include "process/process.h"
#include "process/syscalls.h"

enum {
    MIN_ADDRESS = 0x10000, /* the kernel's usual mmap_min_addr */
};

bool task_read_time(const Task *task, uint64_t address, int64_t *seconds, int64_t *fraction)
{
    const Arch *arch = task->process->arch;
    size_t size = arch->time_size ? arch->time_size(task->call.number) : sizeof *seconds;
    *seconds = *fraction = 0;
    return task_read_memory(task, address, seconds, size) &&
           task_read_memory(task, address + size, fraction, sizeof(uint32_t)) && *seconds >= 0;
}

/* On i386, socketcall(2) can stand for any socket call, with the arguments in memory. */
void task_unpack_socket_call(Task *task)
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

static bool is_timespec(const Task *task, uint64_t address)
{
    unsigned word = task->process->arch->word_size;
    uint8_t buffer[2 * sizeof(uint64_t)] = {0};
    Bytes time = bytes_of(buffer, 2 * (size_t)word);
    return address >= MIN_ADDRESS && task_read_memory(task, address, buffer, time.size) &&
           bytes_int(time, 0, word) >= 0 && bytes_uint(time, word, word) < NS_PER_SECOND;
}

/* The clock of a process or a thread has a negative ID. */
static bool is_clock(const Task *task, uint64_t argument)
{
    bool is_wide = task->process->arch->word_size == sizeof argument;
    return argument < MIN_ADDRESS || (is_wide && argument >> 31 == UINT64_MAX >> 31);
}

/*
 * Only these four calls are restarted by restart_syscall, and their arguments are still in the
 * registers. A libc that passes the number in a register passes 0 for the unused arguments.
 */
static const char *restarted_call_name(const Task *task, const uint64_t *args)
{
    uint32_t operation = (uint32_t)args[1] & (uint32_t)FUTEX_CMD_MASK;
    if (args[0] >= MIN_ADDRESS && args[1] <= UINT16_MAX &&
        (operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET) && is_timespec(task, args[3]))
        return "futex";
    if (is_clock(task, args[0]) && !args[1] && is_timespec(task, args[2]))
        return "clock_nanosleep";
    if ((args[1] >= MIN_ADDRESS || !args[1]) && is_timespec(task, args[0]))
        return "nanosleep";
    return args[1] < MIN_ADDRESS && (args[1] ? args[0] >= MIN_ADDRESS : !args[0]) ? "poll" : NULL;
}

/*
 * After a stop, calls that return ERESTART_RESTARTBLOCK show up as restart_syscall. The original
 * number comes from the last record, the code before the pc, or the arguments.
 */
long task_original_call_number(const Task *task, const Syscall *call, const Registers *registers)
{
    const Arch *arch = task->process->arch;
    if (!syscall_is(arch, call, "restart_syscall"))
        return call->number;
    if (task->call.number >= 0 && registers_same_place(arch, registers, &task->registers))
        return task->call.number;
    uint8_t bytes[16];
    Bytes code = {bytes, sizeof bytes, registers->pc - sizeof bytes};
    long number = task_read_memory(task, code.address, bytes, code.size)
                      ? arch->syscall_number_at_end(code)
                      : NO_SYSCALL;
    const char *name = number == NO_SYSCALL ? restarted_call_name(task, call->args) : NULL;
    number = name ? arch_syscall_number(arch, name) : number;
    return number == NO_SYSCALL ? call->number : number;
}

bool task_has_zero_timeout(const Task *task)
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
