#include "waits/sleeps.h"

#include <time.h>

#include "process/syscalls.h"
#include "process/task_call.h"

static Wait sleep_of(Waits *waits, double seconds)
{
    static const char *const units[] = {"s", "ms", "µs", "ns"};
    size_t unit = 0;
    for (; seconds < 0.9995 && unit + 1 < G_N_ELEMENTS(units); unit++)
        seconds *= 1000;
    g_autofree char *detail =
        g_strdup_printf(seconds < 999 ? "for %.3g %s" : "for %.0f %s", seconds, units[unit]);
    return (Wait){.kind = WAIT_SLEEP, .detail = profile_string(waits->profile, detail)};
}

/*
 * A ptrace stop interrupts the sleep, and the kernel then writes the time left to `remainder`. If
 * that is the same struct as `request`, the length that was asked for is lost.
 */
static Wait sleep_at(Waits *waits, const Task *task, uint64_t request, uint64_t remainder,
                     double fractions_per_second)
{
    int64_t seconds, fraction;
    if ((request == remainder && task->call_was_resumed) ||
        !task_read_time(task, request, &seconds, &fraction))
        return (Wait){.kind = WAIT_SLEEP};
    return sleep_of(waits, (double)seconds + (double)fraction / fractions_per_second);
}

Wait nanosleep_wait(Waits *waits, Task *task)
{
    return sleep_at(waits, task, task->call.args[0], task->call.args[1], NS_PER_SECOND);
}

Wait clock_nanosleep_wait(Waits *waits, Task *task)
{
    if (task->call.args[1] & TIMER_ABSTIME)
        return (Wait){.kind = WAIT_SLEEP, .detail = "until a set time"};
    return sleep_at(waits, task, task->call.args[2], task->call.args[3], NS_PER_SECOND);
}

Wait poll_without_fds_wait(Waits *waits, Task *task)
{
    const Arch *arch = task->process->arch;
    Timeout timeout;
    if (!syscall_timeout(arch, &task->call, &timeout) ||
        (timeout.in_milliseconds ? (int32_t)timeout.value < 0 : !timeout.value))
        return (Wait){.kind = WAIT_SIGNAL};
    if (timeout.in_milliseconds)
        return sleep_of(waits, (int32_t)timeout.value / 1e3);
    return sleep_at(waits, task, timeout.value, timeout.value,
                    syscall_is(arch, &task->call, "select") ? G_USEC_PER_SEC : NS_PER_SECOND);
}
