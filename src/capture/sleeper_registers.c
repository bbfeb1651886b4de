#include "capture/sleeper_registers.h"

#include "capture/safety.h"
#include "process/syscalls.h"

#define REGISTER_WAIT_NS (20 * NS_PER_MS)

static void stop_sleeping_thread(Tracer *tracer, Task *task)
{
    Tracee *tracee = task_as_tracee(task);
    int64_t deadline = clock_now() + REGISTER_WAIT_NS;
    tracer_begin(tracer);
    tracer_attach(tracer, tracee);
    tracer_end(tracer);
    /* A stopped thread traps for its new tracer by itself. One that has woken could be in any call.
     */
    bool is_stopped = task->state == THREAD_STOPPED;
    if (tracee->state != TRACEE_ATTACHED || (!is_stopped && !task_is_still_asleep(task)))
        return;
    if (!is_stopped)
        tracer_interrupt(tracee);
    while (tracee->state == TRACEE_ATTACHED && clock_now() < deadline) {
        tracer_wait(tracer, NULL, deadline);
        tracer_poll(tracee);
    }
}

/* Such a call would fail with EINTR if stackshot were killed, or gave up, before the stop. */
static bool needs_help_to_resume(const Task *task)
{
    return task->state == THREAD_SLEEPING &&
           syscall_needs_restart(task->process->arch, &task->call);
}

bool sleeper_read_registers(Tracer *tracer, Task *task, CaptureStats *stats, int64_t *pause_ns)
{
    if (tracer_must_exit(tracer) || !can_wake_unnoticed(task) || needs_help_to_resume(task) ||
        !may_attach_unnoticed(task) || !task_is_still_asleep(task))
        return false;
    Tracee *tracee = &task_capture(task)->tracee;
    int64_t start = clock_now();
    stop_sleeping_thread(tracer, task);
    bool has_stopped = tracee->state == TRACEE_STOPPED;
    bool unchanged =
        has_stopped && registers_same_place(tracee->arch, &tracee->registers, &task->registers);
    if (unchanged) {
        task->registers = tracee->registers;
        task_record_wakeup(task);
    }
    if (has_stopped)
        tracer_release(tracer, tracee);
    tracee->state = TRACEE_DETACHED;
    *pause_ns = MAX(*pause_ns, clock_now() - start);
    if (has_stopped)
        harm_check(task, stats);
    return unchanged;
}
