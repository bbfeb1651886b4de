#include "process/forced_wakeup.h"

#include "process/memory.h"
#include "process/process.h"
#include "process/syscalls.h"

/*
 * With no run counts, nothing tells a restarted sleep from the next one at the same place. So after
 * a stop, the thread is left alone for this many times its timeout, or else for the fixed time.
 */
#define TIMEOUTS_BETWEEN_WAKEUPS 10
#define WAKEUP_INTERVAL_NS (60 * NS_PER_SECOND)

static bool read_stack_fingerprint(const Task *task, const Registers *registers,
                                   uint8_t *fingerprint)
{
    uint64_t sp = registers->value[task->process->arch->sp];
    return memory_read(task->tid, sp, fingerprint, STACK_FINGERPRINT_SIZE) ==
           STACK_FINGERPRINT_SIZE;
}

static int64_t time_between_wakeups(const Task *task)
{
    Timeout timeout;
    return syscall_timeout(task->process->arch, &task->call, &timeout) && timeout.in_milliseconds
               ? TIMEOUTS_BETWEEN_WAKEUPS * NS_PER_MS * (int32_t)timeout.value
               : WAKEUP_INTERVAL_NS;
}

void forced_wakeup_record(Task *task, const RunCounts *counts)
{
    ForcedWakeup *wakeup = &task->wakeup;
    wakeup->registers = task->registers;
    wakeup->call = task->call;
    wakeup->is_known =
        counts && read_stack_fingerprint(task, &wakeup->registers, wakeup->stack_fingerprint);
    wakeup->runs = wakeup->is_known ? counts->runs : 0;
    wakeup->trusted_until = task->process->run_counts == RUN_COUNTS_NONE
                                ? clock_now() + time_between_wakeups(task)
                                : INT64_MAX;
}

bool forced_wakeup_is_same_sleep(const Task *task)
{
    const ForcedWakeup *wakeup = &task->wakeup;
    uint8_t fingerprint[STACK_FINGERPRINT_SIZE];
    return wakeup->is_known && clock_now() < wakeup->trusted_until &&
           task->counts.runs <= wakeup->runs + 1 &&
           read_stack_fingerprint(task, &wakeup->registers, fingerprint) &&
           memcmp(fingerprint, wakeup->stack_fingerprint, sizeof fingerprint) == 0;
}
